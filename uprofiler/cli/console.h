/* Prints progress, notes, warnings and errors on standard error. */
#pragma once

#include <stdint.h>

#include "render/text.h"
#include "util/error.h"

/* On a terminal it keeps one line of progress, which is rewritten in place. */
struct console {
	bool quiet;
	bool on_terminal;
	bool line_open;
	bool has_estimated;
	uint64_t start_ns, drawn_ns;
};

/* Call it once the options have been parsed. */
void console_init(struct console *console);
/* Erases the line of progress. */
void console_clear(struct console *console);
/* Shows on a terminal what bbprof is busy with. */
void console_status(struct console *console, const char *status);
/* The same for steps of equal length. @console is a struct console. */
void console_steps(void *console, size_t done, size_t all);
/* The same with a bar and the time that is left. */
void console_progress(void *console, const char *stage, uint64_t done, uint64_t total,
		      double left_ns);
/* Prints a line, unless the user has given --quiet. */
void console_note(struct console *console, const char *format, ...) PRINTF_LIKE(2);

void console_print_error(const struct error *error);
void console_print_warning(const char *message, const char *hint);
void console_print_warnings(const warning_list *warnings);
/* Prints each of @lines indented. */
void console_print_lines(const word_list *lines);
/* Prints a warning in place of the line of progress, for callers that have no console. */
void console_print_notice(const char *message, const char *hint);
/* Returns what the terminal behind @file can show. */
struct text_style console_text_style(FILE *file);
