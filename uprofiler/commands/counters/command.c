#include "commands/counters/measure.h"

#include "cli/save.h"

/* Writes are weighed by how much more of them the memory sustains. */
static struct error *weigh_writes(const char *path, double *weight)
{
	CLEANUP(result_deinit) struct result membench = { 0 };
	const struct bench_record *read, *write;

	TRY(result_load(&membench, path));
	TRY(result_check_kind(&membench, RESULT_MEMBENCH, path));
	read = bench_find_limit(&membench.bench, "default", "read");
	write = bench_find_limit(&membench.bench, "default", "write");
	if (!read || !write)
		return error_new(STATUS_USAGE, "name a result of \"bbprof membench sustainable\"",
				 "%s has no sustainable rates of reads and writes", path);
	*weight = read->bandwidth.median.value / write->bandwidth.median.value;
	return NULL;
}

static struct error *run_counters(const struct options *options)
{
	CLEANUP(result_deinit) struct result result = { 0 };
	const char *path = options->output ?: "bbprof-counters.json";
	const struct target_spec *target = &options->rig.target;
	struct console console;
	struct counters_spec spec = { .events = target->events,
				      .model = options->regulate.model,
				      .cpus = target->thread_cpus,
				      .bytes = options->size_bytes,
				      .samples = options->rig.samples,
				      .write_weight = 1,
				      .announce = console_steps,
				      .context = &console };

	TRY(cpus_choose(&(struct cpus){ 0 }, target->cpu, CPU_ANY));
	if (target->cpu != CPU_ANY)
		CPU_SET(target->cpu, &spec.cpus);
	if (options->watch.membench)
		TRY(weigh_writes(options->watch.membench, &spec.write_weight));
	TRY(save_check_path(path, options->watch.membench));
	console_init(&console, options);

	struct error *error = counters_run(&spec, &result);

	console_clear(&console);
	if (!result.counters.events.count)
		return error;
	word_list_add(&result.words, options->words);
	return save_present(&console, &result, path, result_save(&result, path, true), error);
}

const struct command counters_command = {
	.name = "counters",
	.operands = "",
	.summary = "find the hardware events that track memory traffic, and a safe model",
	.example = "--cpu 4 --membench bbprof-membench.json",
	.groups = OPTIONS_COUNTERS | OPTIONS_FORMAT,
	.run = run_counters,
};
