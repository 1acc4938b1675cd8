#include "commands/inject/result_builder.h"

#include <math.h>

#include "arch/arch.h"
#include "platform/topology.h"

/* There is a warning if a point misses its --rate by more than this share. */
#define MAX_MISS 0.05
#define NOISE_HINT "keep other work off the machine, raise --samples, or give a lower --quantile"

static char *text_or_null(const char *text)
{
	return text ? text_utf8(text) : NULL;
}

static char *pattern_name(bool random)
{
	return xstrdup(access_pattern_names[random ? KPROFILER_PATTERN_RANDOM :
						     KPROFILER_PATTERN_SEQUENTIAL]);
}

static char *list_cores(const cpu_list *cpus)
{
	char *text;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	vec_each(cpu, cpus)
		fprintf(file, "%s%d", cpu > cpus->at ? "," : "", *cpu);
	fclose(file);
	return text;
}

void inject_result_begin(struct injection_result *result, const struct testbed *testbed)
{
	const struct inject_config *config = testbed->config;
	const struct regulation_plan *plan = &testbed->injectors.plan;
	bool synthetic = !config->target.program, stressors = !config->best_effort;
	bool regulated = config->control != CONTROL_VOLUNTARY;

	result->head.target.program = text_or_null(config->target.program);
	result->head.target.function = text_or_null(config->target.function);
	string_list_add(&result->head.target.args, config->target.args);
	*result = (struct injection_result){
		.head = result->head,
		.statistic = xasprintf("percentile %g", 100 * config->quantile),
		.quantile = config->quantile,
		.max_slowdown = config->bound,
		.safe_intensity = NAN,
		.cpu = testbed->assignment.cpus.target,
		.phase_bytes = synthetic ? (double)config->phase_bytes : NAN,
		.walk_bytes = synthetic ? (double)config->walk_bytes : NAN,
		.pattern = synthetic ? pattern_name(config->random) : NULL,
		.injector_op = stressors ? xstrdup(access_op_names[config->stress.op]) : NULL,
		.injector_pattern = stressors ?
					    pattern_name(config->stress_random ||
							 config->stress.op == KPROFILER_OP_CHASE) :
					    NULL,
		.injector_cpus = list_cores(&testbed->assignment.list),
		.accesses = config->control != CONTROL_REGULATED ? (double)config->accesses : NAN,
		.period_ns = regulated ? (double)plan->period_ns : NAN,
		.window_ns = stressors && !config->steers ? TESTBED_WINDOW_NS : NAN,
		.source = regulated ? regulation_config_source_name(&plan->config) : NULL,
		.best_effort = text_or_null(config->best_effort),
		.background = text_or_null(config->background),
	};
}

static int by_intensity(const void *a, const void *b)
{
	const struct intensity_point *first = a, *second = b;

	return ORDER(first->intensity, second->intensity) ?: ORDER(first->stage, second->stage);
}

static double task_bytes_per_s(const struct inject_config *config, double ns)
{
	return config->target.program || !ns ? NAN : 1e9 * (double)config->phase_bytes / ns;
}

static struct injection_point point_of(const struct testbed *testbed,
				       const struct intensity_point *point, double full_per_s)
{
	const struct injectors *injectors = &testbed->injectors;
	bool bytes = injectors_count_bytes(injectors);
	bool fixed = point->stage != STAGE_STEER && point->intensity > 0;
	double budget_per_s = injectors_budget_per_s(injectors, point->intensity);

	return (struct injection_point){
		.control = xstrdup(control_names[injectors->control]),
		.stage = xstrdup(stage_names[point->stage]),
		.intensity = point->intensity,
		.idles = fixed ? injectors_idles(injectors, point->intensity) : NAN,
		.budget_per_s = fixed && isfinite(budget_per_s) ? budget_per_s : NAN,
		.injection_rate = full_per_s > 0 ? point->per_s.value / full_per_s : NAN,
		.target_per_s = point->target_per_s,
		.bytes_per_s = bytes ? point->per_s : (struct estimate){ NAN, NAN, NAN },
		.events_per_s = bytes ? NAN : point->per_s.value,
		.peak_bytes_per_s = point->peak_per_s,
		.task_bytes_per_s = task_bytes_per_s(testbed->config, point->median_ns),
		.alone_bytes_per_s = task_bytes_per_s(testbed->config, point->alone_median_ns),
		.runtime_ns = point->runtime_ns,
		.slowdown = point->slowdown,
		.kept = point->kept,
		.samples = (int64_t)point->runs,
	};
}

void inject_result_add_points(struct injection_result *result, const struct testbed *testbed,
			      intensity_point_list *points, double full_per_s)
{
	bool has_alone = false;
	size_t max_runs = 0;

	vec_sort(points, by_intensity);
	vec_each(point, points) {
		if (point->intensity < 1 || point->runs <= max_runs)
			continue;
		max_runs = point->runs;
		full_per_s = point->per_s.value;
	}
	vec_each(point, points) {
		double miss = point->per_s.value / point->target_per_s - 1;

		if (point->stage != STAGE_ALONE || !has_alone)
			vec_append(&result->points, point_of(testbed, point, full_per_s));
		has_alone |= point->stage == STAGE_ALONE;
		if (fabs(miss) > MAX_MISS)
			warning_add(&result->head.warnings, "off_target",
				    "this is expected near full speed; at lower rates, keep other "
				    "work off the injectors' cores",
				    "the injectors missed a --rate by %+.0f%%", 100 * miss);
	}
}

void inject_result_add_tolerance(struct injection_result *result, const struct tolerance *tolerance)
{
	result->verdict = xstrdup(tolerance_names[tolerance->verdict]);
	result->safe_intensity = tolerance->intensity;
	if (tolerance->intensity && arch_is_virtual())
		warning_add(
			&result->head.warnings, "virtual",
			"pin the virtual cores on the host, or let --steer follow the changes",
			"the host may move these virtual cores onto one cache, where less is safe");
	if (tolerance->verdict == TOLERANCE_UNPROVEN || tolerance->noisy)
		warning_add(&result->head.warnings, "noisy", NOISE_HINT,
			    "the runs vary so much that a higher intensity may be safe too");
}

static void warn_of_injectors(const struct testbed *testbed, warning_list *warnings)
{
	const struct stressor_set *stressors = &testbed->injectors.stressors;
	int task_cpu = testbed->assignment.cpus.target;

	vec_each(cpu, &testbed->assignment.list) {
		struct core core = core_read(CORES_DEVICES, *cpu);

		if (cpus_are_siblings(*cpu, task_cpu))
			warning_add(warnings, "shared_core",
				    "name other cores with --interfere-cpu",
				    "the task and the injector on core %d are threads of one core",
				    *cpu);
		if (stressors->bytes &&
		    stressors->bytes * stressors->stress.count <= core_last_cache_bytes(&core))
			warning_add(
				warnings, "fits_cache",
				"give --interfere a larger size; its default shrinks to fit the "
				"available memory",
				"the injectors' buffers fit the cache, so their bandwidth is not "
				"the memory's");
	}
}

/* Says whether the closed loop kept as many calls in time as the quantile asks, allowing for
 * chance. */
static void conclude_steering(struct injection_result *result, double quantile)
{
	const struct injection_point *all = result->points.at;
	double margin = 1.96 * sqrt(quantile * (1 - quantile) / (double)all->samples);
	bool missed = all->kept < quantile - margin;

	result->verdict = xstrdup(missed ? "missed" : "held");
	if (missed)
		warning_add(&result->head.warnings, "bound_missed",
			    "give a wider --max-slowdown, or check that the task's calls take the "
			    "same time alone",
			    "%.1f%% of the calls kept the bound, where --quantile asks for %g%%",
			    100 * all->kept, 100 * quantile);
}

void inject_result_end(struct injection_result *result, const struct testbed *testbed)
{
	const struct inject_config *config = testbed->config;

	machine_record_init(&result->head.machine, critical_task_resolution_ns(&testbed->task));
	machine_record_warn(&result->head.machine, &result->head.warnings);
	critical_task_warn(&testbed->task, result->points.at->runtime_ns.value,
			   &result->head.warnings);
	warn_of_injectors(testbed, &result->head.warnings);
	if (config->steers)
		conclude_steering(result, config->quantile);
	vec_each(point, &result->points) {
		if (!inject_runs_suffice((size_t)point->samples, config->quantile))
			warning_add(&result->head.warnings, "few_samples",
				    config->steers ? "let the program run longer" :
						     "raise --samples, or give a lower --quantile",
				    "no confidence interval for %s can be given from %s",
				    result->statistic,
				    text_count((size_t)point->samples, "run").text);
	}
}
