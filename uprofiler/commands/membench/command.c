/* bbprof membench measures the bandwidth and latency of memory pools. */
#include "cli/save.h"
#include "commands/membench/experiments.h"
#include "commands/membench/options.h"
#include "commands/membench/view.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/parse.h"

#define EXPERIMENTS "bandwidth|latency|sweep|ladder|sustainable"
#define CHASE (1U << KPROFILER_OP_CHASE)

/* Checks that the stride and the pattern of @side agree. A stride alone implies "strided". */
static struct error *check_stride(struct side_spec *side, const char *hint)
{
	if (side->stride_bytes && !side->pattern_given) {
		side->pattern_given = true;
		side->pattern = KPROFILER_PATTERN_STRIDED;
	}
	if (side->stride_bytes && side->pattern != KPROFILER_PATTERN_STRIDED)
		return error_usage("only the strided pattern has a stride",
				   "leave --pattern or --stride out");
	if (!side->stride_bytes && side->pattern == KPROFILER_PATTERN_STRIDED)
		return error_usage("the strided pattern lacks a stride", hint);
	return NULL;
}

static struct error *check_stressors(const struct bench_run_spec *spec)
{
	const struct side_spec *stress = &spec->stress;
	bool described = stress->pools.count || stress->pattern_given || stress->caching ||
			 spec->pace_bytes_per_s;
	bool lockstep = spec->kind == BENCH_SUSTAINABLE || spec->kind == BENCH_PORTRAIT;

	if (lockstep && (spec->stressed || described))
		return error_usage("this experiment has no stressors to choose",
				   "use \"bbprof membench ladder\"; in this experiment, "
				   "--interfere-cpu only chooses the cores that run together");
	if (spec->kind == BENCH_LADDER || lockstep)
		return NULL;
	if (spec->pace_bytes_per_s == BENCH_RUN_PACE_SWEEP)
		return error_usage("only a ladder can sweep the pace",
				   "use \"bbprof membench ladder --pace sweep\"");
	if (!spec->stressed && (described || CPU_COUNT(&stress->cpus)))
		return error_usage("there are no stressors for that option",
				   "add some, as in --interfere write");
	return NULL;
}

static struct error *check_spec(struct bench_run_spec *spec)
{
	const struct side_spec *own = &spec->own;

	if (spec->kind == BENCH_PORTRAIT &&
	    (own->ops || own->pattern_given || own->stride_bytes || own->caching))
		return error_usage("the default experiment, portrait, chooses its own operations",
				   "name an experiment: " EXPERIMENTS);
	if (spec->kind == BENCH_LATENCY && own->ops & ~CHASE)
		return error_usage("only a chase has a latency",
				   "use \"bbprof membench bandwidth\" for the other operations");
	if ((spec->kind == BENCH_BANDWIDTH || spec->kind == BENCH_SUSTAINABLE) && own->ops & CHASE)
		return error_usage("a chase measures latency, and not bandwidth",
				   "use \"bbprof membench latency\"");
	if (spec->kind == BENCH_SUSTAINABLE && own->pattern_given)
		return error_usage(
			"sustainable always tries a range of strides, and takes no pattern",
			"leave --pattern out; --stride sets the largest stride");
	TRY(check_stride(&spec->own, "give one, as in --stride 4K"));
	TRY(check_stride(&spec->stress, "give one, as in --interfere-pattern strided:4K"));
	return check_stressors(spec);
}

static struct error *complete_spec(const struct cli *cli, struct bench_run_spec *spec)
{
	const char *name = cli->operands.count ? cli->operands.at[0] : "portrait";
	int kind = parse_choice(name, bench_kind_names);

	if (kind < 0 || kind == BENCH_LOAD)
		return error_new(STATUS_USAGE,
				 "usage: bbprof membench [" EXPERIMENTS "] [OPTION...]",
				 "unknown experiment \"%s\"", name);
	spec->kind = kind;
	if (!spec->vectors_given)
		spec->measurement.vectors = walk_widest_vectors();
	return check_spec(spec);
}

/*
 * Copies the @given pool names to @names, and replaces "all" with the pools that "bbprof pools"
 * lists. @pools owns those names.
 */
static struct error *expand_pool_names(const pool_names *given, pool_record_list *pools,
				       pool_names *names)
{
	CLEANUP(warning_list_deinit) warning_list ignored = { 0 };

	vec_each(name, given) {
		if (strcmp(*name, "all") != 0) {
			vec_push(names, *name);
			continue;
		}
		if (!pools->count)
			TRY(pool_list_all(pools, &ignored));
		vec_each(pool, pools) {
			if (!pool->same_as_default)
				vec_push(names, pool->name);
		}
	}
	return NULL;
}

static void show_progress(void *console, const struct bench_point *point)
{
	AUTO_FREE char *status =
		xasprintf("%s: %s, %s, on %s", bench_kind_names[point->kind],
			  access_op_names[point->own.op], text_size((double)point->own.bytes).text,
			  text_count(1 + point->other_count, "core").text);

	console_status(console, status);
}

static struct error *measure(struct cli *cli, struct bench_run_spec spec,
			     struct bench_result *result)
{
	struct console *console = &cli->console;
	CLEANUP(pool_records_deinit) pool_record_list pools = { 0 };
	pool_names own AUTO_VEC = { 0 }, stress AUTO_VEC = { 0 };
	CLEANUP(bench_run_deinit) struct bench_run run = { 0 };

	TRY(expand_pool_names(&spec.own.pools, &pools, &own));
	TRY(expand_pool_names(&spec.stress.pools, &pools, &stress));
	spec.own.pools = own;
	spec.stress.pools = stress;
	spec.progress = show_progress;
	spec.context = console;
	TRY(bench_run_init(&run, &spec, result));
	if (strcmp(spec.measurement.engine, "auto") == 0)
		console_note(console, "measuring with the %s engine", result->engine);
	string_list_add(&result->head.words, cli->words);
	return bench_points_run(&run);
}

static struct error *run_membench(void *parsed)
{
	struct membench_options *options = parsed;
	struct cli *cli = &options->cli;
	CLEANUP(result_deinit) struct bench_result result = EMPTY_BENCH_RESULT;
	const char *path = cli->output ?: "bbprof-membench.json";

	TRY(complete_spec(cli, &options->spec));
	TRY(file_check_writable(path));

	struct error *error = measure(cli, options->spec, &result);

	console_clear(&cli->console);
	if (!result.points.count)
		return error;
	return save_and_present(cli, &result.head, path, error);
}

static void options_deinit(void *parsed)
{
	struct membench_options *options = parsed;

	vec_free(&options->spec.own.pools);
	vec_free(&options->spec.stress.pools);
}

#define OPTIONS struct membench_options
const struct command membench_command = {
	.name = "membench",
	.operands = "[" EXPERIMENTS "]",
	.summary = "measure memory bandwidth and latency, alone and under load",
	.example = "ladder --op chase --interfere write:64M --pool default --pool node:1",
	COMMAND_OPTIONS(membench_options,
			.spec.measurement = { .engine = "auto", .slice_ns = NS_PER_MS }),
	.deinit = options_deinit,
	.result = &membench_kind,
	.describe = membench_describe,
	.max_operands = 1,
	.run = run_membench,
};
