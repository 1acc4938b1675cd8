#include "cli/console.h"

#include <math.h>

#include "util/clock.h"
#include "util/text.h"

#define ERASE_LINE "\r\033[K"
/* The minimum time between two updates of the progress bar. */
#define REDRAW_NS (250 * NS_PER_MS)
/* A note with the estimated duration is printed once, if more time than this is left. */
#define LONG_WORK_NS (10.0 * NS_PER_S)

static bool is_terminal(FILE *file)
{
	return isatty(fileno(file)) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

static bool has_color(FILE *file)
{
	return is_terminal(file) && !*(getenv("NO_COLOR") ?: "");
}

/*
 * Returns whether the user's locale is UTF-8. It reads the environment and does not call
 * setlocale(), so that numbers are formatted the same everywhere.
 */
static bool has_unicode(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *locale = getenv(variables[i]);

		if (locale && *locale)
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
}

void console_init(struct console *console)
{
	console->on_terminal = is_terminal(stderr) && !console->quiet;
	console->start_ns = clock_now_ns();
}

void console_clear(struct console *console)
{
	if (console->status_shown)
		fputs(ERASE_LINE, stderr);
	console->status_shown = false;
}

void console_status(struct console *console, const char *status)
{
	if (!console->on_terminal)
		return;
	fprintf(stderr, ERASE_LINE "%s", status);
	console->status_shown = true;
}

static struct label time_left(double ns)
{
	struct label label = text_duration(ns);

	if (ns < 100.0 * NS_PER_S)
		snprintf(label.text, sizeof(label.text), "%.0f s", ceil(ns / NS_PER_S));
	return label;
}

void console_progress(void *context, const char *stage, uint64_t done, uint64_t total,
		      double left_ns)
{
	struct console *console = context;
	uint64_t now_ns = clock_now_ns();

	if (now_ns - console->drawn_ns < REDRAW_NS || done < 3)
		return;
	console->drawn_ns = now_ns;
	if (!console->estimate_printed && left_ns > LONG_WORK_NS &&
	    now_ns - console->start_ns > NS_PER_S) {
		console->estimate_printed = true;
		console_note(console,
			     "this will take about %s; --regions and --time-limit shorten it, "
			     "and Ctrl-C saves the partial result",
			     time_left(left_ns).text);
	}

	const int cells = 20, filled = (int)(done * cells / total);
	AUTO_FREE char *line = xasprintf("%s [%.*s%*s] %3d%%, %s left", stage, filled,
					 "====================", cells - filled, "",
					 (int)(100 * done / total), time_left(left_ns).text);

	console_status(console, line);
}

void console_steps(void *console, size_t done, size_t total)
{
	AUTO_FREE char *status = xasprintf("measuring: step %zu of %zu", done + 1, total);

	console_status(console, status);
}

static void print_line(const char *prefix, const char *color, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	if (color && has_color(stderr))
		fprintf(stderr, "\033[%sm%s:\033[0m %s\n", color, prefix, printable);
	else
		fprintf(stderr, "%s: %s\n", prefix, printable);
}

void console_note(struct console *console, const char *format, ...)
{
	if (console->quiet)
		return;

	AUTO_FREE char *text = XASPRINTF_ARGS(format);

	console_clear(console);
	print_line("bbprof", NULL, text);
}

void console_print_error(const struct error *error)
{
	print_line("bbprof", "1;31", error->message);
	if (error->hint)
		print_line("hint", NULL, error->hint);
}

void console_print_warning(const char *message, const char *hint)
{
	print_line("warning", "1;33", message);
	if (hint && *hint)
		print_line("hint", NULL, hint);
}

void console_print_notice(const char *message, const char *hint)
{
	if (is_terminal(stderr))
		fputs(ERASE_LINE, stderr);
	console_print_warning(message, hint);
}

void console_print_warnings(const warning_list *warnings)
{
	fflush(stdout);
	vec_each(warning, warnings)
		console_print_warning(warning->message, warning->hint);
}

void console_print_lines(const string_list *lines)
{
	vec_each(line, lines) {
		AUTO_FREE char *printable = text_printable(*line);

		fprintf(stderr, "  %s\n", printable);
	}
}

struct text_style console_text_style(FILE *file)
{
	return (struct text_style){ has_color(file), has_unicode() };
}
