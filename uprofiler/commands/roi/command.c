#include <sys/ioctl.h>

#include "commands/roi/bottleneck.h"
#include "commands/roi/tables.h"
#include "experiment/experiment_command.h"
#include "util/clock.h"

#define DEFAULT_MEMBENCH "bbprof-membench.json"
#define FRAME_NS (500 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S)
#define ERASE_BELOW "\033[J"

/* The cursor waits above the frame, so that the program's own output is never erased. */
static void draw(const struct console *console, const struct traffic_result *before,
		 const struct traffic_result *now)
{
	CLEANUP(grid_list_deinit) grid_list grids = { 0 };
	struct winsize size = { 0 };
	AUTO_FREE char *text = NULL;
	size_t bytes, rows = console->options->top ?: 20;
	FILE *frame = xmemstream(&text, &bytes);

	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_row > 5 && rows > size.ws_row - 5U)
		rows = size.ws_row - 5U;
	grid_add_traffic_change(&grids, before, now, rows);
	fprintf(frame, "%s\n%s\n", console->on_terminal ? ERASE_BELOW "\033[?7l" : "",
		grids.at->caption);
	grid_print(grids.at, frame);
	if (console->on_terminal)
		fprintf(frame, "\033[?7h\033[%zuA",
			3 + grids.at->cells.count / grids.at->headings.count);
	fclose(frame);
	fputs(text, stderr);
}

static void follow(struct console *console, struct watch *watch)
{
	CLEANUP(traffic_result_deinit) struct traffic_result before = { 0 };
	uint64_t frame_ns = watch->spec.live ? watch->spec.interval_ns ?: FRAME_NS : PATIENCE_NS;
	bool told = false;

	while (watch_wait(watch, watch->now_ns - watch->start_ns + frame_ns), !watch->ended) {
		struct traffic_result now = { 0 };

		if (!watch->segment.processes.count && !told &&
		    watch->now_ns - watch->start_ns >= PATIENCE_NS) {
			console_note(console,
				     "no code that \"bbprof cc\" has built has started yet");
			told = true;
		}
		if (!watch->spec.live || !watch->segment.processes.count)
			continue;
		watch_peek(watch, &now);
		draw(console, &before, &now);
		traffic_result_deinit(&before);
		before = now;
	}
	if (watch->spec.live)
		fputs(console->on_terminal ? ERASE_BELOW : "\n", stderr);
}

/* A file that is only lying around is used if it fits, and is no error if it does not. */
static struct error *load_limits(const struct options *options, const char **name,
				 struct memory_limits *limits)
{
	CLEANUP(result_deinit) struct result membench = { 0 };
	const char *path = options->watch.membench ?: DEFAULT_MEMBENCH;
	struct error *error =
		result_load(&membench, path) ?: bound_find_limits(&membench, path, limits);

	*name = error ? NULL : path;
	if (options->watch.membench)
		return error;
	error_free(error);
	return NULL;
}

static struct error *make_spec(const struct options *options, struct watch_spec *spec)
{
	*spec = options->watch;
	spec->program = options->operands.at[0];
	spec->args = options->rig.target.args;
	spec->seed = options->rig.seed;
	spec->events = options->rig.target.events;
	spec->inheritance = options->rig.target.inheritance;
	spec->output = job_program_output(options);
	if (spec->live && spec->period > 1)
		return error_new(STATUS_USAGE, "leave --sample or --live out",
				 "a program that is monitored counts every call");
	return NULL;
}

static struct error *run_roi(const struct options *options)
{
	CLEANUP(result_deinit) struct result result = { 0 };
	CLEANUP(watch_deinit) struct watch watch = { 0 };
	const char *path = options->output ?: "bbprof-roi.json", *membench;
	struct memory_limits limits;
	struct watch_spec spec;
	struct console console;

	TRY(make_spec(options, &spec));
	TRY(load_limits(options, &membench, &limits));
	TRY(save_check_path(path, membench));
	TRY(save_check_program(path, spec.program));
	console_init(&console, options);
	TRY(watch_start(&watch, &spec));
	follow(&console, &watch);
	TRY(watch_conclude(&watch, &result));
	if (membench) {
		result.traffic.membench = text_utf8(membench);
		result.traffic.memory_bytes_per_s = limits.read_bytes_per_s;
		vec_each(region, &result.traffic.lists[BREAKDOWN_REGION])
			bound_judge(&limits, region);
	}
	TRY(save_present(&console, &result, path, result_save(&result, path, true), NULL));
	return child_pass_status((int)result.traffic.exit_status);
}

const struct command roi_command = {
	.name = "roi",
	.operands = "PROGRAM [-- ARG...]",
	.summary = "run a program that cc has built, and show the traffic of its regions",
	.example = "./app --by function --membench bbprof-membench.json -- input.txt",
	.groups = OPTIONS_ROI | OPTIONS_FORMAT | OPTIONS_ROWS,
	.least_operands = 1,
	.most_operands = 1,
	.run = run_roi,
};
