#include "cli/console.h"

#include <math.h>

#include "result/csv.h"
#include "util/clock.h"
#include "util/text.h"

#define ERASE_LINE "\r\033[K"
#define REDRAW_NS (250 * NS_PER_MS)
/* Without a terminal, only work that will take this long gets an estimate. */
#define LONG_WORK_NS (10.0 * NS_PER_S)

static bool is_terminal(FILE *file)
{
	return isatty(fileno(file)) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

bool console_has_color(FILE *file)
{
	return is_terminal(file) && !*(getenv("NO_COLOR") ?: "");
}

/* The locale is read and not set, so that numbers are written the same everywhere. */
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

void console_init(struct console *console, const struct options *options)
{
	*console = (struct console){ options, is_terminal(stderr) && !options->quiet,
				     .start_ns = clock_now_ns() };
}

void console_clear(struct console *console)
{
	if (console->line_open)
		fputs(ERASE_LINE, stderr);
	console->line_open = false;
}

void console_status(struct console *console, const char *status)
{
	if (!console->on_terminal)
		return;
	fprintf(stderr, ERASE_LINE "%s", status);
	console->line_open = true;
}

static struct label time_left(double ns)
{
	struct label label = text_duration(ns);

	if (ns < 100.0 * NS_PER_S)
		snprintf(label.text, sizeof(label.text), "%.0f s", ceil(ns / NS_PER_S));
	return label;
}

static void report(void *context, const char *stage, uint64_t done, uint64_t total, double left_ns)
{
	struct console *console = context;
	uint64_t now_ns = clock_now_ns();

	if (now_ns - console->drawn_ns < REDRAW_NS || done < 3)
		return;
	console->drawn_ns = now_ns;
	if (!console->estimated && left_ns > LONG_WORK_NS &&
	    now_ns - console->start_ns > NS_PER_S) {
		console->estimated = true;
		console_note(console,
			     "this will take about %s; --regions and --time-limit shorten it, "
			     "and Ctrl-C saves what there is",
			     time_left(left_ns).text);
	}

	const int cells = 20, filled = (int)(done * cells / total);
	AUTO_FREE char *line = xasprintf("%s [%.*s%*s] %3d%%, %s left", stage, filled,
					 "====================", cells - filled, "",
					 (int)(100 * done / total), time_left(left_ns).text);

	console_status(console, line);
}

void console_steps(void *console, size_t done, size_t all)
{
	AUTO_FREE char *status = xasprintf("measuring: step %zu of %zu", done + 1, all);

	console_status(console, status);
}

struct progress console_progress(struct console *console)
{
	return (struct progress){ report, console };
}

static void print_line(const char *prefix, const char *color, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	if (color && console_has_color(stderr))
		fprintf(stderr, "\033[%sm%s:\033[0m %s\n", color, prefix, printable);
	else
		fprintf(stderr, "%s: %s\n", prefix, printable);
}

void console_note(struct console *console, const char *format, ...)
{
	va_list args;

	if (console->options->quiet)
		return;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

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

void console_interject(const char *message, const char *hint)
{
	if (is_terminal(stderr))
		fputs(ERASE_LINE, stderr);
	console_print_warning(message, hint);
}

struct table_style console_table_style(const struct options *options)
{
	return (struct table_style){ console_has_color(stdout), has_unicode(), options->top,
				     options->breakdown };
}

void console_print_result(const struct options *options, const struct result *result)
{
	struct table_style style = console_table_style(options);

	if (options->format == FORMAT_JSON)
		result_write(result, stdout);
	else if (options->format == FORMAT_CSV)
		csv_print(result, options->breakdown, stdout);
	else
		table_print(result, &style, stdout);
	fflush(stdout);
	console_print_warnings(options, result);
}

void console_print_warnings(const struct options *options, const struct result *result)
{
	vec_each(warning, &result->warnings)
		console_print_warning(warning->message, warning->hint);
	for (size_t i = 0; options->verbose && i < result->unmoved.count; i++) {
		const struct unmoved_record *page = &result->unmoved.at[i];
		AUTO_FREE char *line = xasprintf("%s%+lld: %s", page->mapping,
						 (long long)page->offset, page->reason);
		AUTO_FREE char *printable = text_printable(line);

		fprintf(stderr, "  unmoved: %s\n", printable);
	}
}
