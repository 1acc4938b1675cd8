/* "bbprof roi": runs an instrumented program, and reports the traffic of its code regions. */
#include <sys/ioctl.h>

#include "cli/save.h"
#include "commands/roi/bottleneck.h"
#include "commands/roi/monitor.h"
#include "commands/roi/tables.h"
#include "result/read.h"
#include "util/clock.h"

#define DEFAULT_MEMBENCH "bbprof-membench.json"
/* The default time between updates of the --live table. */
#define FRAME_NS (500 * NS_PER_MS)
/* How long to wait before telling the user that no instrumented code has started. */
#define NO_CODE_NOTICE_NS (3 * NS_PER_S)
#define ERASE_BELOW "\033[J"

struct roi_options {
	struct cli cli;
	struct monitor_spec spec;
	const char *membench; /* or NULL */
};

static const char *option_by(void *member, const char *text)
{
	return option_match_name(member, text, breakdown_names) ? NULL :
								  "region|thread|function|block";
}

static const char *option_sample(void *member, const char *text)
{
	return parse_integer(text, 1, UINT32_MAX, member) ?
		       NULL :
		       "a number from 1, such as 100 for 1% of the calls";
}

static const char *option_interval(void *member, const char *text)
{
	uint64_t *ns = member;

	return parse_duration(text, ns) && *ns >= 100 * NS_PER_US ?
		       NULL :
		       "a time from 100us, such as 50ms";
}

#define OPTIONS struct roi_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, cli),
	OPTION("by", "region|thread|function|block", cli.view.by, option_by,
	       "break the traffic down by this unit"),
	OPTION("sample", "N", spec.period, option_sample,
	       "count only one in N calls of each code region (1)"),
	FLAG("live", spec.live, "show the bandwidth while the program runs"),
	OPTION("interval", "TIME", spec.interval_ns, option_interval,
	       "the time between plot points (10ms) and --live updates (500ms)"),
	OPTION("membench", "FILE", membench, option_file,
	       "compare with this membench result (bbprof-membench.json, if present)"),
	OPTION("events", "LIST", spec.events, option_names,
	       "count these perf events in each code region"),
	OPTION("seed", "N", cli.seed, option_seed, "seed for the choice of sampled calls (random)"),
	OPTION_GROUP(result_options, cli),
	OPTION_GROUP(row_options, cli),
	{ 0 },
};

/*
 * Prints the --live table. On a terminal it then moves the cursor back above the table, so that the
 * next update erases only the table and never the program's own output.
 */
static void draw_live_table(const struct cli *cli, const struct traffic_result *before,
			    const struct traffic_result *now)
{
	const struct console *console = &cli->console;
	CLEANUP(table_list_deinit) table_list tables = { 0 };
	struct winsize size = { 0 };
	AUTO_FREE char *text = NULL;
	size_t bytes, rows = cli->view.rows ?: 20;
	FILE *frame = xmemstream(&text, &bytes);

	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_row > 5 && rows > size.ws_row - 5U)
		rows = size.ws_row - 5U;
	traffic_add_live_table(&tables, before, now, rows);
	fprintf(frame, "%s\n%s\n", console->on_terminal ? ERASE_BELOW "\033[?7l" : "",
		tables.at->caption);
	text_render_table(tables.at, (struct text_style){ 0 }, frame);
	if (console->on_terminal)
		fprintf(frame, "\033[?7h\033[%zuA", 3 + table_rows(tables.at));
	fclose(frame);
	fputs(text, stderr);
}

/* Waits for the program to end, and meanwhile updates the --live table. */
static void wait_for_program(struct cli *cli, struct monitor *monitor)
{
	struct console *console = &cli->console;
	CLEANUP(result_deinit) struct traffic_result before = EMPTY_TRAFFIC;
	uint64_t frame_ns =
		monitor->spec.live ? monitor->spec.interval_ns ?: FRAME_NS : NO_CODE_NOTICE_NS;
	bool notified = false;

	while (monitor_wait(monitor, monitor->now_ns - monitor->start_ns + frame_ns),
	       !monitor->ended) {
		struct traffic_result now = EMPTY_TRAFFIC;

		if (!monitor->segment.processes.count && !notified &&
		    monitor->now_ns - monitor->start_ns >= NO_CODE_NOTICE_NS) {
			console_note(console, "the program has not yet started any code built with "
					      "\"bbprof cc\"");
			notified = true;
		}
		if (!monitor->spec.live || !monitor->segment.processes.count)
			continue;
		monitor_snapshot(monitor, &now);
		draw_live_table(cli, &before, &now);
		result_deinit(&before);
		before = now;
	}
	if (monitor->spec.live)
		fputs(console->on_terminal ? ERASE_BELOW : "\n", stderr);
}

/*
 * Loads @limits from the result of membench, and sets *@name to its path, or to NULL if there is
 * none. A missing or unusable file is an error only if --membench named it.
 */
static struct error *load_limits(const struct roi_options *options, const char **name,
				 struct memory_limits *limits)
{
	CLEANUP(result_deinit) struct bench_result membench = EMPTY_BENCH_RESULT;
	const char *path = options->membench ?: DEFAULT_MEMBENCH;
	struct error *error =
		result_load(&membench.head, &(struct result_source){ .path = path }) ?:
			bottleneck_find_limits(&membench, path, limits);

	*name = error ? NULL : path;
	if (options->membench)
		return error;
	error_free(error);
	return NULL;
}

static struct error *make_spec(const struct roi_options *options, struct monitor_spec *spec)
{
	*spec = options->spec;
	spec->program = options->cli.operands.at[0];
	spec->args = options->cli.args;
	spec->seed = options->cli.seed;
	spec->startup = options->cli.startup;
	spec->output = cli_program_output(&options->cli);
	if (spec->live && spec->period > 1)
		return error_new(
			STATUS_USAGE, "leave --sample or --live out",
			"--live counts every call, so it cannot be combined with --sample");
	return NULL;
}

static struct error *run_roi(void *parsed)
{
	struct roi_options *options = parsed;
	struct cli *cli = &options->cli;
	CLEANUP(result_deinit) struct traffic_result result = EMPTY_TRAFFIC;
	CLEANUP(monitor_deinit) struct monitor monitor = { 0 };
	const char *path = cli->output ?: "bbprof-roi.json", *membench;
	struct memory_limits limits;
	struct monitor_spec spec;

	TRY(make_spec(options, &spec));
	TRY(load_limits(options, &membench, &limits));
	TRY(save_check_path(path, membench));
	TRY(save_check_program(path, spec.program));
	TRY(monitor_start(&monitor, &spec));
	wait_for_program(cli, &monitor);
	TRY(monitor_finish(&monitor, &result));
	if (membench) {
		result.membench = text_utf8(membench);
		result.memory_bytes_per_s = limits.read_bytes_per_s;
		vec_each(region, &result.lists[BREAKDOWN_REGION])
			bottleneck_classify(&limits, region);
	}
	TRY(save_and_present(cli, &result.head, path, NULL));
	return child_pass_status((int)result.exit_status);
}

const struct command roi_command = {
	.name = "roi",
	.operands = "PROGRAM [-- ARG...]",
	.summary = "run a program built with cc, and show the traffic of its code regions",
	.example = "./app --by function --membench bbprof-membench.json -- input.txt",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table),
	.result = &roi_kind,
	.describe = roi_describe,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_roi,
};
