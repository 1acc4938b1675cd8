/* "bbprof counters": its options, and saving its result. */
#include "commands/counters/measure.h"

#include "cli/save.h"
#include "membench_result/membench_result.h"
#include "platform/cpus.h"
#include "result/read.h"

struct counters_options {
	struct cli cli;
	struct counters_spec spec;
	const char *membench; /* or NULL */
};

#define OPTIONS struct counters_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, cli),
	OPTION("events", "LIST", spec.events, option_names,
	       "the events to try (those of caches and buses)"),
	OPTION("model", "NAME|FORMULA", spec.model, option_text, "evaluate this model too"),
	OPTION("cpu", "LIST", spec.cpus, option_cpus, "the cores to try (one of each type)"),
	OPTION("size", "SIZE", spec.bytes, option_size,
	       "the size of the buffer (far beyond the caches)"),
	OPTION("samples", "N", spec.samples, option_samples, "iterations for each operation (3)",
	       .letter = 'n'),
	OPTION("membench", "FILE", membench, option_file,
	       "weigh writes by this result's sustainable rates (a write costs one read)"),
	OPTION_GROUP(result_options, cli),
	{ 0 },
};

/*
 * Sets @weight, the cost of a write in reads, to the sustainable read bandwidth divided by the
 * sustainable write bandwidth in the membench result at @path.
 */
static struct error *load_write_weight(const char *path, double *weight)
{
	CLEANUP(result_deinit) struct bench_result membench = EMPTY_BENCH_RESULT;
	const struct bench_record *read, *write;

	TRY(result_load(&membench.head, &(struct result_source){ .path = path }));
	read = bench_find_limit(&membench, "default", "read");
	write = bench_find_limit(&membench, "default", "write");
	if (!read || !write)
		return error_new(STATUS_USAGE, "name a result of \"bbprof membench sustainable\"",
				 "%s has no sustainable rates of reads and writes", path);
	*weight = read->bandwidth.median.value / write->bandwidth.median.value;
	return NULL;
}

static struct error *run_counters(void *parsed)
{
	struct counters_options *options = parsed;
	struct counters_spec *spec = &options->spec;
	struct cli *cli = &options->cli;
	CLEANUP(result_deinit) struct counters_result result = { .head.kind = &counters_kind };
	const char *path = cli->output ?: "bbprof-counters.json";

	spec->progress = console_steps;
	spec->context = &cli->console;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &spec->cpus))
			TRY(cpus_choose(&(struct cpus){ 0 }, cpu, CPU_ANY));
	}
	if (options->membench)
		TRY(load_write_weight(options->membench, &spec->write_weight));
	TRY(save_check_path(path, options->membench));

	struct error *error = counters_run(spec, &result);

	console_clear(&cli->console);
	if (!result.events.count)
		return error;
	string_list_add(&result.head.words, cli->words);
	return save_and_present(cli, &result.head, path, error);
}

const struct command counters_command = {
	.name = "counters",
	.operands = "",
	.summary = "find the hardware events that track memory traffic, and a safe model",
	.example = "--cpu 4 --membench bbprof-membench.json",
	COMMAND_OPTIONS(option_table, .spec.write_weight = 1),
	.result = &counters_kind,
	.describe = counters_describe,
	.run = run_counters,
};
