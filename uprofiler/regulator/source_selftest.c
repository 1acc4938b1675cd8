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
/* This thread throttles itself, and would starve if a switch to it used up a period's budget. */
#define PERIOD_NS LOOP_NS
#define MAX_PERIODS 30
/* Software events care for no cache. */
#define SMALL_BYTES (4U << 20)
/* A model that sees less of the loop's traffic would let ten times the budget through. */
#define MIN_SHARE 0.1
#define DOUBTFUL_SHARE 0.4
/* Ten in a loop, which may have other causes. */
#define STRAY_PER_S 1000
#define PRIVILEGES "run it as root, or lower kernel.perf_event_paranoid to 1"
#define ANOTHER "choose another event or model; --no-proof goes on all the same"

/* A source on one core, counted by perf or by the module. */
struct witness {
	struct model model;
	int cpu, guard_fd;
	struct event_counter counter;
	struct kprofiler_guard_report report;
};

static void witness_deinit(struct witness *witness)
{
	cleanup_close(&witness->guard_fd);
	event_counter_deinit(&witness->counter);
}

static struct error *witness_init(struct witness *witness, const struct regulation_plan *plan)
{
	if (plan->config.source == SOURCE_ROI)
		return NULL;
	TRY(regulation_plan_model(plan, witness->cpu, &witness->model));
	if (plan->config.policy == POLICY_MEMPOL)
		return event_counter_add(&witness->counter, &witness->model, EVENT_COUNTER_SELF,
					 witness->cpu);
	TRY(module_open(&witness->guard_fd));
	return memguard_set(witness->guard_fd, witness->cpu, &witness->model, INFINITY, PERIOD_NS);
}

/* Without a model, the count is the loop's own @bytes. Other work on the core takes no time. */
static struct error *witness_read(struct witness *witness, double bytes, struct history_mark *mark)
{
	if (witness->guard_fd >= 0) {
		TRY(memguard_report(witness->guard_fd, witness->cpu, &witness->report));
		*mark = (struct history_mark){ witness->report.time_ns,
					       (uint64_t)((double)witness->report.events *
							  memguard_event_weight(&witness->model)) };
		return NULL;
	}
	TRY(event_counter_read(&witness->counter));
	*mark = (struct history_mark){ clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
				       (uint64_t)(witness->model.count ? witness->counter.total :
									 bytes) };
	return NULL;
}

struct showing {
	uint64_t count; /* with the page faults and the sleep before the loops */
	double per_s, bytes_per_s; /* in the loop that ran best */
};

static struct error *show(struct witness *witness, const struct calibration_load *load,
			  struct showing *showing)
{
	struct history_mark before, after = { 0 };

	/* The kernel takes the first page's fault, and user space the others. */
	getrusage(RUSAGE_SELF, (struct rusage *)load->buffer.start);
	buffer_touch(&load->buffer);
	clock_sleep_until(clock_now_ns() + NS_PER_MS);
	for (int i = 0; i < LOOPS; i++) {
		TRY(witness_read(witness, 0, &before));

		uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		double bytes = calibration_load_run_for(load, LOOP_NS);
		double ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);

		TRY(witness_read(witness, bytes, &after));
		showing->per_s = fmax(showing->per_s, history_rate(before, after));
		showing->bytes_per_s = fmax(showing->bytes_per_s, 1e9 * bytes / fmax(ns, 1));
	}
	showing->count = after.count;
	return signals_check();
}

/* Some boards have counters whose interrupt is not wired. */
static struct error *check_interrupt(struct witness *witness, const struct calibration_load *load,
				     double per_s)
{
	TRY(memguard_set(witness->guard_fd, witness->cpu, &witness->model, per_s / 4, PERIOD_NS));
	for (int i = 0; i < MAX_PERIODS; i++) {
		calibration_load_run_for(load, PERIOD_NS);
		TRY(memguard_report(witness->guard_fd, witness->cpu, &witness->report));
		if (witness->report.overflows)
			return NULL;
	}
	return error_new(STATUS_MACHINE, "use --policy mempol, which needs no interrupt",
			 "\"%s\" counts on core %d, but its overflow never interrupts",
			 witness->model.terms->event.name, witness->cpu);
}

/* The clocks count a thread's time in the kernel all the same. */
static bool misses_kernel(const struct witness *witness)
{
	const struct pmu_event *event = &witness->model.terms->event;

	return witness->counter.kernel_refused &&
	       (event->type != PERF_TYPE_SOFTWARE || event->config > PERF_COUNT_SW_TASK_CLOCK);
}

static struct error *judge(const struct witness *witness, const struct showing *showing,
			   warning_list *warnings)
{
	AUTO_FREE char *formula = model_formula(&witness->model);
	double share = witness->model.scale > 1 ? showing->per_s / showing->bytes_per_s : 1;

	if (!showing->count)
		return error_new(STATUS_MACHINE,
				 misses_kernel(witness) ? PRIVILEGES
					 ", if it happens in the kernel; or " ANOTHER :
							  ANOTHER,
				 "\"%s\" counts zero on core %d, so it would limit nothing",
				 formula, witness->cpu);
	if (share < MIN_SHARE)
		return error_new(
			STATUS_MACHINE, ANOTHER,
			"\"%s\" counts %.1f%% of the traffic of core %d, so it would limit "
			"next to nothing",
			formula, 100 * share, witness->cpu);
	if (share < DOUBTFUL_SHARE)
		warning_add(warnings, "undercounts", "\"bbprof counters\" recommends a model",
			    "\"%s\" counts only %.0f%% of a loop's traffic", formula, 100 * share);
	if (misses_kernel(witness))
		warning_add(warnings, "user_only", PRIVILEGES,
			    "what the kernel does for the program is not counted");
	return NULL;
}

static struct error *prove_core(struct regulation_plan *plan, size_t index, warning_list *warnings)
{
	CLEANUP(calibration_load_deinit) struct calibration_load load = { 0 };
	CLEANUP(witness_deinit)
	struct witness witness = { .cpu = plan->cores.at[index], .guard_fd = -1 };
	struct showing showing = { 0 };

	TRY(witness_init(&witness, plan));

	bool small =
		witness.model.scale == 1 && witness.model.terms->event.type == PERF_TYPE_SOFTWARE;

	TRY(calibration_load_init(&load, witness.cpu,
				  small ? SMALL_BYTES :
					  stressor_set_default_bytes(witness.cpu, 1)));
	TRY(show(&witness, &load, &showing));
	plan->full_per_s[index] = showing.per_s;
	if (plan->config.no_proof || !witness.model.count)
		return NULL;
	TRY(judge(&witness, &showing, warnings));
	return witness.guard_fd >= 0 && showing.per_s ?
		       check_interrupt(&witness, &load, showing.per_s) :
		       NULL;
}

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
		size_t like = 0;

		vec_append(&cores, core);
		while (!cores_are_alike(&cores.at[like], &core))
			like++;
		if (like == i)
			TRY(prove_core(plan, i, warnings));
		plan->full_per_s[i] = plan->full_per_s[like];
		if (shares && plan->full_per_s[i] < STRAY_PER_S)
			return error_new(STATUS_USAGE,
					 "give --budget in events a second, as in 1000/s",
					 "the source does not count in a loop over memory, so a "
					 "share of that is nothing");
	}
	return NULL;
}
