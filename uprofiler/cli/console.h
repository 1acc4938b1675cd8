/* Prints progress, notes, warnings and errors on standard error. */
#pragma once

#include <stdint.h>

#include "render/text.h"
#include "util/error.h"

/* On a terminal, the console keeps one status line that it rewrites in place. */
struct console {
	bool quiet;
	bool on_terminal; /* standard error is a terminal, and --quiet was not given */
	bool status_shown; /* the status line is on the screen */
	bool estimate_printed; /* the note with the estimated duration has been printed */
	uint64_t start_ns, drawn_ns;
};

/* Initializes @console. Call it after parsing the options, since it depends on --quiet. */
void console_init(struct console *console);
/* Erases the status line. */
void console_clear(struct console *console);
/* Replaces the status line with @status. Does nothing without a terminal. */
void console_status(struct console *console, const char *status);
/* Shows "step N of M" in the status line. It is a callback, and @console is a struct console. */
void console_steps(void *console, size_t done, size_t total);
/* Shows a progress bar and the time left. It is a callback, and @context is a struct console. */
void console_progress(void *context, const char *stage, uint64_t done, uint64_t total,
		      double left_ns);
/* Prints a line, unless the user has given --quiet. */
void console_note(struct console *console, const char *format, ...) PRINTF_LIKE(2);

void console_print_error(const struct error *error);
void console_print_warning(const char *message, const char *hint);
void console_print_warnings(const warning_list *warnings);
/* Prints each of @lines indented. */
void console_print_lines(const string_list *lines);
/* Erases the status line and prints a warning, for callers that have no struct console. */
void console_print_notice(const char *message, const char *hint);
/* Returns whether output to @file may use color and Unicode. */
struct text_style console_text_style(FILE *file);
