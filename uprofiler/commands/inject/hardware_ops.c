#include "commands/inject/hardware_ops.h"

#include <math.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "commands/inject/rate_controller.h"

/*
 * A block lasts at least MIN_BLOCK_NS, or MIN_EMPTY_BLOCK_NS if it has no runs, and at least
 * BLOCK_CYCLES of the injectors' cycles.
 */
#define MIN_BLOCK_NS (500 * NS_PER_US)
#define MIN_EMPTY_BLOCK_NS (2 * NS_PER_MS)
#define BLOCK_CYCLES 8
/* Injectors that overshoot their budget repay it in later periods, so they need longer blocks. */
#define OVERSHOOT_BLOCK_CYCLES 40
#define MAX_WINDOWS 100000
/* Cores are idled this many times, since a host may need some hundred milliseconds to move one. */
#define IDLE_REPEATS 100
#define IDLE_NS NS_PER_MS

static struct error *check_testbed(struct testbed *testbed)
{
	TRY(supervised_command_check(&testbed->background));
	testbed->out_of_time = testbed->deadline_ns && clock_now_ns() >= testbed->deadline_ns;
	return testbed->out_of_time ? error_new(STATUS_FAILED, "raise --time-limit",
						"the time limit ended the experiment early") :
				      signals_check();
}

/*
 * Spins until @end_ns, and meanwhile samples the injectors' bandwidth in short windows. It does not
 * sleep, since a core that has slept is slow at first.
 */
static void spin_until(const struct testbed *testbed, struct intensity_samples *samples,
		       uint64_t end_ns)
{
	struct history_sample start = injectors_count(&testbed->injectors);
	bool visible = !testbed->config->best_effort;

	end_ns = MIN(end_ns, testbed->deadline_ns ?: UINT64_MAX);
	for (uint64_t now_ns = start.time_ns; now_ns < end_ns && !signals_interrupted();
	     now_ns = clock_now_ns()) {
		if (!visible || now_ns < start.time_ns + TESTBED_WINDOW_NS ||
		    samples->windows.count >= MAX_WINDOWS)
			continue;

		struct history_sample end = injectors_count(&testbed->injectors);

		/* Drop a long window: the thread may have stalled between count and clock. */
		if (clock_now_ns() - start.time_ns < TESTBED_WINDOW_NS * 11 / 10)
			vec_push(&samples->windows, history_rate(start, end));
		start = injectors_count(&testbed->injectors);
	}
}

/* Measures one block. Each run starts at a random time, and so anywhere in the injectors' cycle. */
static struct error *measure(struct inject_ops *ops, struct intensity_samples *samples, size_t runs)
{
	struct testbed *testbed = ops->context;
	struct injectors *injectors = &testbed->injectors;
	uint64_t cycles = injectors_overshoot(injectors) ? OVERSHOOT_BLOCK_CYCLES : BLOCK_CYCLES;
	uint64_t length_ns = MAX(cycles * injectors_cycle_ns(injectors, samples->intensity),
				 runs ? MIN_BLOCK_NS : MIN_EMPTY_BLOCK_NS);

	TRY(check_testbed(testbed));
	injectors_set(injectors, samples->intensity);
	TRY(injectors_settle(injectors));

	struct history_sample start = injectors_count(injectors);

	for (size_t i = 0; i < runs; i++) {
		double ns = 0;

		spin_until(testbed, samples,
			   clock_now_ns() + random_below(&ops->random, length_ns / runs));
		TRY(testbed->task.ops->run(&testbed->task, &ns));
		vec_push(&samples->times_ns, ns);
	}
	spin_until(testbed, samples, start.time_ns + length_ns);
	TRY(injectors_settle(injectors));

	struct history_sample end = injectors_count(injectors);

	vec_push(&samples->rates, history_rate(start, end));
	ops->time_ns += (double)(end.time_ns - start.time_ns);
	return NULL;
}

/*
 * Idles the stressors' cores repeatedly, so that the host may move them. A host leaves virtual
 * cores in place while they spin. When one wakes another, it often puts both on one cache, where
 * they interfere most. A best-effort command needs none of this: its cores sleep whenever it is
 * throttled.
 */
static struct error *idle_cores(struct inject_ops *ops)
{
	struct testbed *testbed = ops->context;
	CLEANUP(intensity_samples_deinit) struct intensity_samples warm_up = { .intensity = 1 };

	if (testbed->config->best_effort)
		return NULL;
	for (int i = 0; i < IDLE_REPEATS; i++) {
		TRY(measure(ops, &warm_up, 0));
		stress_idle(&testbed->injectors.stressors.stress, IDLE_NS);
	}
	return measure(ops, &warm_up, 0);
}

struct error *testbed_init(struct testbed *testbed, const struct inject_config *config,
			   warning_list *warnings)
{
	testbed->config = config;
	testbed->ops = (struct inject_ops){ measure,
					    .context = testbed,
					    .bound = config->bound,
					    .quantile = config->quantile,
					    .runs = config->runs,
					    .more_runs = !config->runs_given,
					    .random = { config->seed } };
	if (arch_is_virtual())
		testbed->ops.idle_cores = idle_cores;
	TRY(cpu_assignment_init(&testbed->assignment, config));
	TRY(injectors_init(&testbed->injectors, config, &testbed->assignment, warnings));
	if (config->background) {
		supervised_command_init(&testbed->background, "background", config->background,
					config->target.startup, config->target.show_output);
		testbed->background.child.cpus = &testbed->assignment.background;
		TRY(supervised_command_start(&testbed->background, NULL));
	}
	return critical_task_init(&testbed->task, config, testbed->assignment.cpus.target);
}

struct error *testbed_start(struct testbed *testbed, enum control control)
{
	bool first = !testbed->injectors.control;

	inject_report_progress(&testbed->ops, "starting");
	if (first && !testbed->config->steers)
		TRY(testbed->task.ops->start(&testbed->task));
	TRY(injectors_start(&testbed->injectors, &testbed->assignment, control));
	if (first && testbed->config->time_limit_ns && !testbed->config->steers)
		testbed->deadline_ns = clock_now_ns() + testbed->config->time_limit_ns;
	return NULL;
}

/*
 * Runs the closed loop. The task never waits for the injectors, so a new rate has only the time
 * between two calls to take effect.
 */
static struct error *steer(struct testbed *testbed, const struct calibration *calibration,
			   struct control_log *log)
{
	struct injectors *injectors = &testbed->injectors;
	struct history_sample before = injectors_count(injectors);
	struct rate_controller controller;

	for (rate_controller_init(&controller, testbed->ops.bound, testbed->ops.quantile);;) {
		double rate = rate_controller_rate(&controller),
		       alone_ns = rate_controller_alone_ns(&controller), ns = 0;
		double intensity =
			rate && calibration ? calibration_intensity(calibration, rate) : rate;

		injectors_set(injectors, intensity);
		TRY(check_testbed(testbed));
		TRY(testbed->task.ops->run(&testbed->task, &ns));
		if (!ns)
			return NULL;
		rate_controller_observe(&controller, ns);

		struct history_sample now = injectors_count(injectors);

		if (!isnan(alone_ns))
			control_log_add(
				log, (struct log_entry){ (double)(now.time_ns - before.time_ns),
							 (double)(now.count - before.count),
							 intensity, rate, ns, alone_ns, 1,
							 ns > (1 + controller.bound) * alone_ns });
		before = now;
	}
}

struct error *testbed_steer(struct testbed *testbed, const struct calibration *calibration,
			    struct control_log *log)
{
	injectors_set(&testbed->injectors, 0);
	TRY(testbed->task.ops->start(&testbed->task));
	inject_report_progress(&testbed->ops, "steering");
	if (testbed->config->time_limit_ns)
		testbed->deadline_ns = clock_now_ns() + testbed->config->time_limit_ns;
	testbed->task.deadline_ns = testbed->deadline_ns;
	return steer(testbed, calibration, log);
}

void testbed_stop(struct testbed *testbed)
{
	injectors_deinit(&testbed->injectors);
	supervised_command_deinit(&testbed->background);
}

void testbed_deinit(struct testbed *testbed)
{
	testbed_stop(testbed);
	critical_task_deinit(&testbed->task);
	cpu_assignment_deinit(&testbed->assignment);
}
