#include "regulator/source_selftest.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/resource.h>

#include "platform/module_client.h"
#include "regulator/calibration_load.h"
#include "stress/stressor_set.h"
#include "util/signals.h"

#define LOOP_NS (10 * NS_PER_MS)
#define LOOPS 3
/*
 * MemGuard's period in the test. This thread throttles itself, and would starve if the context
 * switch to it used up a period's budget.
 */
#define PERIOD_NS LOOP_NS
/* How many periods to wait for an overflow interrupt. */
#define MAX_PERIODS 30
/* The buffer for software events, which do not depend on cache misses. */
#define SMALL_BYTES (4U << 20)
/*
 * A model must count this share of what it is meant to count of a stream, and below WARN_SHARE
 * there is a warning. The last-level cache may hold an eighth of the stream's buffer.
 */
#define MIN_SHARE 0.75
#define WARN_SHARE 0.85
/* There is a warning if uncached_fraction() is below this. */
#define MIN_UNCACHED 0.5
/* A lower rate is under ten events per loop, which the loop may not have caused. */
#define NOISE_PER_S 1000
#define PRIVILEGES_HINT "run it as root, or lower kernel.perf_event_paranoid to 1"
#define OTHER_EVENT_HINT "choose another event or model; --no-proof skips this check"

/* The source under test on one core, counted by perf or by the module. */
struct probe {
	struct model model;
	int cpu, memguard_fd;
	struct event_counter counter;
	struct kprofiler_guard_report report;
};

static void probe_deinit(struct probe *probe)
{
	cleanup_close(&probe->memguard_fd);
	event_counter_deinit(&probe->counter);
}

static struct error *probe_init(struct probe *probe, const struct regulation_plan *plan)
{
	if (plan->config.source == SOURCE_ROI)
		return NULL;
	TRY(regulation_plan_model(plan, probe->cpu, &probe->model));
	if (plan->config.policy == POLICY_MEMPOL)
		return event_counter_add(&probe->counter, &probe->model, EVENT_COUNTER_SELF,
					 probe->cpu);
	TRY(module_open(&probe->memguard_fd));
	return memguard_set(probe->memguard_fd, probe->cpu, &probe->model, INFINITY, PERIOD_NS,
			    false);
}

/*
 * Reads the count, which is the loop's own @bytes if there is no model. With perf the clock is the
 * thread's CPU time, so that other work on the core does not lower the rate.
 */
static struct error *probe_read(struct probe *probe, double bytes, struct history_sample *sample)
{
	if (probe->memguard_fd >= 0) {
		TRY(memguard_report(probe->memguard_fd, probe->cpu, &probe->report));
		*sample =
			(struct history_sample){ probe->report.time_ns,
						 (uint64_t)((double)probe->report.events *
							    memguard_event_weight(&probe->model)) };
		return NULL;
	}
	TRY(event_counter_read(&probe->counter));
	*sample = (struct history_sample){ clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
					   (uint64_t)(probe->model.count ? probe->counter.total :
									   bytes) };
	return NULL;
}

struct loop_result {
	uint64_t count; /* total, including the page faults and the sleep before the loops */
	double per_s; /* the source's highest rate */
	double share; /* the share of a stream's traffic that a model counts */
};

/* Causes page faults, a sleep and memory traffic, and records what the source counts. */
static struct error *run_loops(struct probe *probe, const struct calibration_load *load,
			       struct loop_result *result)
{
	struct history_sample before, after = { 0 };

	/* Fault the first page in from kernel mode, and the others from user mode. */
	getrusage(RUSAGE_SELF, (struct rusage *)load->buffer.start);
	buffer_touch(&load->buffer);
	clock_sleep_until(clock_now_ns() + NS_PER_MS);
	for (int i = 0; i < LOOPS; i++) {
		TRY(probe_read(probe, 0, &before));
		TRY(probe_read(probe, calibration_load_run_for(load, LOOP_NS), &after));
		result->per_s = fmax(result->per_s, history_rate(before, after));
	}
	result->count = after.count;
	return signals_check();
}

/* Reads a count that includes all traffic so far. The module updates its count once a period. */
static struct error *probe_read_settled(struct probe *probe, struct history_sample *sample)
{
	if (probe->memguard_fd >= 0)
		clock_sleep_until(clock_now_ns() + 2 * PERIOD_NS);
	return probe_read(probe, 0, sample);
}

/* Modifies the whole buffer once. Amounts are compared, so other work cannot lower the share. */
static struct error *measure_share(struct probe *probe, const struct calibration_load *load,
				   double *share)
{
	struct history_sample before = { 0 }, after = { 0 };

	TRY(probe_read_settled(probe, &before));

	uint64_t lines = calibration_load_iterate(load, KPROFILER_OP_MODIFY, load->buffer.bytes, 1);

	TRY(probe_read_settled(probe, &after));
	*share = (double)(after.count - before.count) /
		 (double)(lines * access_counted_bytes(KPROFILER_OP_MODIFY));
	return NULL;
}

/* Fails unless the counter's overflow interrupts. On some boards that interrupt is not wired. */
static struct error *check_interrupt(struct probe *probe, const struct calibration_load *load,
				     double per_s)
{
	TRY(memguard_set(probe->memguard_fd, probe->cpu, &probe->model, per_s / 4, PERIOD_NS,
			 false));
	for (int i = 0; i < MAX_PERIODS; i++) {
		calibration_load_run_for(load, PERIOD_NS);
		TRY(memguard_report(probe->memguard_fd, probe->cpu, &probe->report));
		if (probe->report.overflows)
			return NULL;
	}
	return error_new(STATUS_MACHINE, "use --policy mempol, which needs no interrupt",
			 "\"%s\" counts on core %d, but its overflow never interrupts",
			 probe->model.terms->event.name, probe->cpu);
}

/*
 * Returns whether events in kernel mode go uncounted for lack of permission. cpu-clock and
 * task-clock include kernel time regardless.
 */
static bool misses_kernel(const struct probe *probe)
{
	const struct pmu_event *event = &probe->model.terms->event;

	return probe->counter.kernel_refused &&
	       (event->type != PERF_TYPE_SOFTWARE || event->config > PERF_COUNT_SW_TASK_CLOCK);
}

static struct error *check_result(const struct probe *probe, const struct loop_result *result,
				  warning_list *warnings)
{
	AUTO_FREE char *formula = model_formula(&probe->model);
	double share = result->share, expected = probe->model.share;

	if (!result->count)
		return error_new(STATUS_MACHINE,
				 misses_kernel(probe) ? PRIVILEGES_HINT
					 ", if it happens in the kernel; or " OTHER_EVENT_HINT :
							OTHER_EVENT_HINT,
				 "\"%s\" counts zero on core %d, so it would limit nothing",
				 formula, probe->cpu);
	if (share < MIN_SHARE * expected)
		return error_new(
			STATUS_MACHINE,
			probe->model.is_reduced ?
				"use --policy mempol, which also counts prefetches" :
				"\"bbprof counters\" recommends a model; --no-proof skips this "
				"check",
			"\"%s\" counts only %.0f%% of the traffic of core %d, so it would not "
			"hold a budget",
			formula, 100 * share, probe->cpu);
	if (share < WARN_SHARE * expected)
		warning_add(warnings, "undercounts", "\"bbprof counters\" recommends a model",
			    "\"%s\" counts only %.0f%% of a loop's traffic", formula, 100 * share);
	if (misses_kernel(probe))
		warning_add(warnings, "user_only", PRIVILEGES_HINT,
			    "what the kernel does for the program is not counted");
	return NULL;
}

/*
 * Returns the part of a stream over @bytes that must miss the cache, relative to that of a buffer
 * of full size. It is below 1 where the buffer has shrunk to fit the available memory.
 */
static double uncached_fraction(int cpu, uint64_t bytes)
{
	struct core core = core_read(CORES_DEVICES, cpu);
	double cache_bytes = (double)core_last_cache_bytes(&core);
	double full = 1 - cache_bytes / (double)core_beyond_cache_bytes(&core);

	if (bytes >= core_beyond_cache_bytes(&core))
		return 1;
	return fmin(fmax((1 - cache_bytes / (double)bytes) / full, 0), 1);
}

/* Tests the source on @cpu, and sets *@full_per_s to its rate at full speed. */
static struct error *test_core(const struct regulation_plan *plan, int cpu, double *full_per_s,
			       warning_list *warnings)
{
	CLEANUP(calibration_load_deinit) struct calibration_load load = { 0 };
	CLEANUP(probe_deinit)
	struct probe probe = { .cpu = cpu, .memguard_fd = -1 };
	struct loop_result result = { 0 };

	TRY(probe_init(&probe, plan));

	bool small = probe.model.scale == 1 && probe.model.terms->event.type == PERF_TYPE_SOFTWARE;

	TRY(calibration_load_init(&load, probe.cpu,
				  small ? SMALL_BYTES : stressor_set_default_bytes(probe.cpu, 1)));

	double uncached = small ? 1 : uncached_fraction(cpu, load.buffer.bytes);

	if (uncached < MIN_UNCACHED)
		warning_add(warnings, "fits_cache",
			    "free some memory, or raise the limit of the container",
			    "too little memory is available to test the source well, or to measure "
			    "a core's full speed");
	TRY(run_loops(&probe, &load, &result));
	*full_per_s = result.per_s;
	if (plan->config.no_proof || !probe.model.count)
		return NULL;
	if (probe.model.scale > 1)
		TRY(measure_share(&probe, &load, &result.share));
	probe.model.share *= uncached;
	TRY(check_result(&probe, &result, warnings));
	return probe.memguard_fd >= 0 && result.per_s ?
		       check_interrupt(&probe, &load, result.per_s) :
		       NULL;
}

/* Returns whether a budget is a share of full speed, as some experiments' default budgets are. */
static bool has_share(const struct regulation_plan *plan)
{
	const struct regulation_config *config = &plan->config;
	bool has = config->global.unit == AMOUNT_SHARE ||
		   (config->experiment && config->experiment != REGULATE_EXPERIMENT_OVERHEAD &&
		    config->experiment != REGULATE_EXPERIMENT_SLOWDOWN && !config->budgets.count);

	vec_each(budget, &config->budgets)
		has |= budget->unit == AMOUNT_SHARE;
	return has;
}

typedef VEC(struct core) core_types;

/* Tests the types of core that a thread can move to, beyond those in @tested. */
static struct error *test_other_types(const struct regulation_plan *plan, core_types *tested,
				      warning_list *warnings)
{
	cpu_set_t online = cpus_online();
	cpu_list cpus AUTO_VEC = cpus_list(&online);

	vec_each(cpu, &cpus) {
		struct core core = core_read(CORES_DEVICES, *cpu);
		bool is_new = true;
		double full_per_s;

		vec_each(other, tested)
			is_new &= !cores_are_alike(other, &core);
		if (!is_new)
			continue;

		/* A cpuset may keep bbprof off the core. */
		struct error *unusable = cpus_check_usable(&plan->cpus, core.cpu);

		error_free(unusable);
		if (unusable)
			continue;
		vec_append(tested, core);
		TRY(test_core(plan, core.cpu, &full_per_s, warnings));
	}
	return NULL;
}

struct error *source_selftest_run(struct regulation_plan *plan, warning_list *warnings)
{
	bool shares = has_share(plan);
	bool has_threads =
		plan->config.policy == POLICY_MEMPOL &&
		(plan->subjects == SUBJECTS_PROGRAM || plan->subjects == SUBJECTS_ATTACHED);
	core_types cores AUTO_VEC = { 0 };

	if (!shares && (plan->config.no_proof || plan->config.source == SOURCE_ROI))
		return NULL;
	for (size_t i = 0; i < plan->cores.count; i++) {
		struct core core = core_read(CORES_DEVICES, plan->cores.at[i]);
		size_t same_type = 0;

		vec_append(&cores, core);
		while (!cores_are_alike(&cores.at[same_type], &core))
			same_type++;
		if (same_type == i)
			TRY(test_core(plan, core.cpu, &plan->full_per_s[i], warnings));
		plan->full_per_s[i] = plan->full_per_s[same_type];
		if (shares && plan->full_per_s[i] < NOISE_PER_S)
			return error_new(STATUS_USAGE,
					 "give --budget in events per second, as in 1000/s",
					 "the source does not count in a loop over memory, so a "
					 "share of that is nothing");
	}
	if (!has_threads || plan->config.no_proof || plan->config.source == SOURCE_ROI)
		return NULL;
	return test_other_types(plan, &cores, warnings);
}
