/* What bbprof says on standard error, and how results reach standard output. */
#pragma once

#include "cli/options.h"
#include "output/table.h"

/* A line of progress that is rewritten in place on a terminal. */
struct console {
	const struct options *options;
	bool on_terminal;
	bool line_open;
	bool estimated;
	uint64_t start_ns, drawn_ns;
};

void console_init(struct console *console, const struct options *options);
/* Takes the progress line away. */
void console_clear(struct console *console);
struct progress console_progress(struct console *console);
/* Shows on a terminal what bbprof is busy with. */
void console_status(struct console *console, const char *status);
/* The same, for so many steps of equal length. */
void console_steps(void *console, size_t done, size_t all);
/* Left out under --quiet. */
void console_note(struct console *console, const char *format, ...) PRINTF_LIKE(2);

void console_print_error(const struct error *error);
void console_print_warning(const char *message, const char *hint);
/* The same, over the progress line if there is one. */
void console_interject(const char *message, const char *hint);
/* The result in the chosen format, and then its warnings. */
void console_print_result(const struct options *options, const struct result *result);
/* With --verbose, also every page that was not moved. */
void console_print_warnings(const struct options *options, const struct result *result);
bool console_has_color(FILE *file);
struct table_style console_table_style(const struct options *options);
