#include "commands/inject/result_builder.h"

#include <math.h>

#include "arch/arch.h"
#include "platform/topology.h"

#define MOST_MISS 0.05
#define QUIETER "keep other work off the machine, raise --samples, or give a lower --quantile"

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

void dossier_open(struct injection_result *result, const struct testbed *testbed)
{
	const struct brief *brief = testbed->brief;
	const struct setup *setup = &testbed->injectors.setup;
	bool synthetic = !brief->target.program, stressors = !brief->best_effort;
	bool regulated = brief->control != CONTROL_VOLUNTARY;

	result->head.target.program = text_or_null(brief->target.program);
	result->head.target.function = text_or_null(brief->target.function);
	word_list_add(&result->head.target.args, brief->target.args);
	*result = (struct injection_result){
		.head = result->head,
		.statistic = xasprintf("percentile %g", 100 * brief->quantile),
		.quantile = brief->quantile,
		.max_slowdown = brief->bound,
		.safe_intensity = NAN,
		.cpu = testbed->seats.cpus.target,
		.phase_bytes = synthetic ? (double)brief->phase_bytes : NAN,
		.walk_bytes = synthetic ? (double)brief->walk_bytes : NAN,
		.pattern = synthetic ? pattern_name(brief->random) : NULL,
		.injector_op = stressors ? xstrdup(access_op_names[brief->stress.op]) : NULL,
		.injector_pattern = stressors ?
					    pattern_name(brief->stress_random ||
							 brief->stress.op == KPROFILER_OP_CHASE) :
					    NULL,
		.injector_cpus = list_cores(&testbed->seats.list),
		.accesses = brief->control != CONTROL_REGULATED ? (double)brief->accesses : NAN,
		.period_ns = regulated ? (double)setup->period_ns : NAN,
		.window_ns = stressors && !brief->steers ? TESTBED_WINDOW_NS : NAN,
		.source = regulated ? mandate_source_name(&setup->mandate) : NULL,
		.best_effort = text_or_null(brief->best_effort),
		.background = text_or_null(brief->background),
	};
}

static int by_intensity(const void *a, const void *b)
{
	const struct response *first = a, *second = b;

	return ORDER(first->intensity, second->intensity) ?: ORDER(first->stage, second->stage);
}

static double task_bytes_per_s(const struct brief *brief, double ns)
{
	return brief->target.program || !ns ? NAN : 1e9 * (double)brief->phase_bytes / ns;
}

static struct injection_point point_of(const struct testbed *testbed,
				       const struct response *response, double full_per_s)
{
	const struct injectors *injectors = &testbed->injectors;
	bool bytes = injectors_count_bytes(injectors);
	bool fixed = response->stage != STAGE_STEER && response->intensity > 0;
	double budget_per_s = injectors_budget_per_s(injectors, response->intensity);

	return (struct injection_point){
		.control = xstrdup(control_names[injectors->control]),
		.stage = xstrdup(stage_names[response->stage]),
		.intensity = response->intensity,
		.idles = fixed ? injectors_idles(injectors, response->intensity) : NAN,
		.budget_per_s = fixed && isfinite(budget_per_s) ? budget_per_s : NAN,
		.injection_rate = full_per_s > 0 ? response->per_s.value / full_per_s : NAN,
		.target_per_s = response->target_per_s,
		.bytes_per_s = bytes ? response->per_s : (struct estimate){ NAN, NAN, NAN },
		.events_per_s = bytes ? NAN : response->per_s.value,
		.peak_bytes_per_s = response->peak_per_s,
		.task_bytes_per_s = task_bytes_per_s(testbed->brief, response->typical_ns),
		.alone_bytes_per_s = task_bytes_per_s(testbed->brief, response->alone_typical_ns),
		.runtime_ns = response->runtime_ns,
		.slowdown = response->slowdown,
		.kept = response->kept,
		.samples = (int64_t)response->runs,
	};
}

void dossier_add_points(struct injection_result *result, const struct testbed *testbed,
			response_list *responses, double full_per_s)
{
	bool has_alone = false;
	size_t most_runs = 0;

	vec_sort(responses, by_intensity);
	vec_each(response, responses) {
		if (response->intensity < 1 || response->runs <= most_runs)
			continue;
		most_runs = response->runs;
		full_per_s = response->per_s.value;
	}
	vec_each(response, responses) {
		double miss = response->per_s.value / response->target_per_s - 1;

		if (response->stage != STAGE_ALONE || !has_alone)
			vec_append(&result->points, point_of(testbed, response, full_per_s));
		has_alone |= response->stage == STAGE_ALONE;
		if (fabs(miss) > MOST_MISS)
			warning_add(
				&result->head.warnings, "off_target",
				"near full speed the memory sets the pace; elsewhere, keep other "
				"work off the injectors' cores",
				"the injectors missed a --rate by %+.0f%%", 100 * miss);
	}
}

void dossier_add_tolerance(struct injection_result *result, const struct tolerance *tolerance)
{
	result->verdict = xstrdup(tolerance_names[tolerance->verdict]);
	result->safe_intensity = tolerance->intensity;
	if (tolerance->intensity && arch_is_virtual())
		warning_add(
			&result->head.warnings, "virtual",
			"pin the virtual cores on the host, or let --steer follow the changes",
			"the host may move these virtual cores onto one cache, where less is safe");
	if (tolerance->verdict == TOLERANCE_UNPROVEN || tolerance->blurred)
		warning_add(&result->head.warnings, "noisy", QUIETER,
			    "the runs vary so much that more may be safe than could be shown");
}

static void doubt_injectors(const struct testbed *testbed, warning_list *warnings)
{
	const struct crew *crew = &testbed->injectors.crew;
	int own = testbed->seats.cpus.target;

	vec_each(cpu, &testbed->seats.list) {
		struct core core = core_read(CORES_DEVICES, *cpu);

		if (cpus_are_siblings(*cpu, own))
			warning_add(warnings, "shared_core",
				    "name other cores with --interfere-cpu",
				    "the task and the injector on core %d are threads of one core",
				    *cpu);
		if (crew->bytes && crew->bytes * crew->stress.count <= core_last_cache_bytes(&core))
			warning_add(
				warnings, "fits_cache", "leave the size out of --interfere",
				"the injectors' buffers fit the cache, so their bandwidth is not "
				"the memory's");
	}
}

void dossier_close(struct injection_result *result, const struct testbed *testbed)
{
	const struct brief *brief = testbed->brief;

	machine_record_init(&result->head.machine, critical_resolution_ns(&testbed->task));
	machine_record_warn(&result->head.machine, &result->head.warnings);
	critical_warn(&testbed->task, result->points.at->runtime_ns.value, &result->head.warnings);
	doubt_injectors(testbed, &result->head.warnings);
	vec_each(point, &result->points) {
		if (!plant_runs_suffice((size_t)point->samples, brief->quantile))
			warning_add(&result->head.warnings, "few_samples",
				    brief->steers ? "let the program run longer" :
						    "raise --samples, or give a lower --quantile",
				    "%s cannot be bounded by %s", result->statistic,
				    text_count((size_t)point->samples, "run").text);
	}
}
