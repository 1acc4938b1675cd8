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
 * A model must count this share of the loop's traffic, or it would let over ten times the budget
 * through. Below WARN_SHARE there is a warning.
 */
#define MIN_SHARE 0.1
#define WARN_SHARE 0.4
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
	return memguard_set(probe->memguard_fd, probe->cpu, &probe->model, INFINITY, PERIOD_NS);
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
	double per_s, bytes_per_s; /* highest rates of the source and of the real traffic */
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

		uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		double bytes = calibration_load_run_for(load, LOOP_NS);
		double ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);

		TRY(probe_read(probe, bytes, &after));
		result->per_s = fmax(result->per_s, history_rate(before, after));
		result->bytes_per_s = fmax(result->bytes_per_s, 1e9 * bytes / fmax(ns, 1));
	}
	result->count = after.count;
	return signals_check();
}

/* Fails unless the counter's overflow interrupts. On some boards that interrupt is not wired. */
static struct error *check_interrupt(struct probe *probe, const struct calibration_load *load,
				     double per_s)
{
	TRY(memguard_set(probe->memguard_fd, probe->cpu, &probe->model, per_s / 4, PERIOD_NS));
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
	double share = probe->model.scale > 1 ? result->per_s / result->bytes_per_s : 1;

	if (!result->count)
		return error_new(STATUS_MACHINE,
				 misses_kernel(probe) ? PRIVILEGES_HINT
					 ", if it happens in the kernel; or " OTHER_EVENT_HINT :
							OTHER_EVENT_HINT,
				 "\"%s\" counts zero on core %d, so it would limit nothing",
				 formula, probe->cpu);
	if (share < MIN_SHARE)
		return error_new(
			STATUS_MACHINE, OTHER_EVENT_HINT,
			"\"%s\" counts %.1f%% of the traffic of core %d, so it would limit "
			"next to nothing",
			formula, 100 * share, probe->cpu);
	if (share < WARN_SHARE)
		warning_add(warnings, "undercounts", "\"bbprof counters\" recommends a model",
			    "\"%s\" counts only %.0f%% of a loop's traffic", formula, 100 * share);
	if (misses_kernel(probe))
		warning_add(warnings, "user_only", PRIVILEGES_HINT,
			    "what the kernel does for the program is not counted");
	return NULL;
}

static struct error *test_core(struct regulation_plan *plan, size_t index, warning_list *warnings)
{
	CLEANUP(calibration_load_deinit) struct calibration_load load = { 0 };
	CLEANUP(probe_deinit)
	struct probe probe = { .cpu = plan->cores.at[index], .memguard_fd = -1 };
	struct loop_result result = { 0 };

	TRY(probe_init(&probe, plan));

	bool small = probe.model.scale == 1 && probe.model.terms->event.type == PERF_TYPE_SOFTWARE;

	TRY(calibration_load_init(&load, probe.cpu,
				  small ? SMALL_BYTES : stressor_set_default_bytes(probe.cpu, 1)));
	TRY(run_loops(&probe, &load, &result));
	plan->full_per_s[index] = result.per_s;
	if (plan->config.no_proof || !probe.model.count)
		return NULL;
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

struct error *source_selftest_run(struct regulation_plan *plan, warning_list *warnings)
{
	bool shares = has_share(plan);
	VEC(struct core) cores AUTO_VEC = { 0 };

	if (!shares && (plan->config.no_proof || plan->config.source == SOURCE_ROI))
		return NULL;
	for (size_t i = 0; i < plan->cores.count; i++) {
		struct core core = core_read(CORES_DEVICES, plan->cores.at[i]);
		size_t same_type = 0;

		vec_append(&cores, core);
		while (!cores_are_alike(&cores.at[same_type], &core))
			same_type++;
		if (same_type == i)
			TRY(test_core(plan, i, warnings));
		plan->full_per_s[i] = plan->full_per_s[same_type];
		if (shares && plan->full_per_s[i] < NOISE_PER_S)
			return error_new(STATUS_USAGE,
					 "give --budget in events per second, as in 1000/s",
					 "the source does not count in a loop over memory, so a "
					 "share of that is nothing");
	}
	return NULL;
}
