#include "commands/inject/testbed.h"

#include <math.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "commands/inject/rate_controller.h"
#include "platform/topology.h"

/* A block is at least this long, and has so many of the injectors' cycles. */
#define LEAST_BLOCK_NS (500 * NS_PER_US)
#define LEAST_EMPTY_BLOCK_NS (2 * NS_PER_MS)
#define BLOCK_CYCLES 8
/* Some are stopped only a while after their budget is spent, and then pay for that. */
#define OVERSHOOT_BLOCK_CYCLES 40
#define MOST_WINDOWS 100000
/* A host may take some hundred milliseconds of naps before it moves a core. */
#define NAPS 100
#define NAP_NS NS_PER_MS

static struct error *check(struct testbed *testbed)
{
	TRY(escort_check(&testbed->background));
	testbed->out_of_time = testbed->deadline_ns && clock_now_ns() >= testbed->deadline_ns;
	return testbed->out_of_time ? error_new(STATUS_FAILED, "raise --time-limit",
						"the time limit ended the experiment early") :
				      signals_check();
}

/* Spins, since a core that has slept is slow at first. Notes the traffic meanwhile. */
static void pass_time(const struct testbed *testbed, struct dose *dose, uint64_t end_ns)
{
	struct history_mark start = injectors_count(&testbed->injectors);
	bool visible = !testbed->brief->best_effort;

	end_ns = MIN(end_ns, testbed->deadline_ns ?: UINT64_MAX);
	for (uint64_t now_ns = start.time_ns; now_ns < end_ns && !signals_interrupted();
	     now_ns = clock_now_ns()) {
		if (!visible || now_ns < start.time_ns + TESTBED_WINDOW_NS ||
		    dose->windows.count >= MOST_WINDOWS)
			continue;

		struct history_mark end = injectors_count(&testbed->injectors);

		/* Otherwise this thread was held up, perhaps between the count and the clock. */
		if (clock_now_ns() - start.time_ns < TESTBED_WINDOW_NS * 11 / 10)
			vec_push(&dose->windows, history_rate(start, end));
		start = injectors_count(&testbed->injectors);
	}
}

/* Each run begins at a random time, and so anywhere in the injectors' cycle. */
static struct error *measure(struct plant *plant, struct dose *dose, size_t runs)
{
	struct testbed *testbed = plant->context;
	struct injectors *injectors = &testbed->injectors;
	uint64_t cycles = injectors_overshoot(injectors) ? OVERSHOOT_BLOCK_CYCLES : BLOCK_CYCLES;
	uint64_t length_ns = MAX(cycles * injectors_cycle_ns(injectors, dose->intensity),
				 runs ? LEAST_BLOCK_NS : LEAST_EMPTY_BLOCK_NS);

	TRY(check(testbed));
	injectors_set(injectors, dose->intensity);
	TRY(injectors_settle(injectors));

	struct history_mark start = injectors_count(injectors);

	for (size_t i = 0; i < runs; i++) {
		double ns = 0;

		pass_time(testbed, dose,
			  clock_now_ns() + random_below(&plant->random, length_ns / runs));
		TRY(testbed->task.ops->run(&testbed->task, &ns));
		vec_push(&dose->times_ns, ns);
	}
	pass_time(testbed, dose, start.time_ns + length_ns);
	TRY(injectors_settle(injectors));

	struct history_mark end = injectors_count(injectors);

	vec_push(&dose->rates, history_rate(start, end));
	plant->time_ns += (double)(end.time_ns - start.time_ns);
	return NULL;
}

/*
 * A host leaves virtual cores where they are while they spin. When one wakes another, it often puts
 * them on one cache, where they interfere most. A command's cores sleep whenever it is stopped.
 */
static struct error *shake(struct plant *plant)
{
	struct testbed *testbed = plant->context;
	CLEANUP(dose_deinit) struct dose warm_up = { .intensity = 1 };

	if (testbed->brief->best_effort)
		return NULL;
	for (int i = 0; i < NAPS; i++) {
		TRY(measure(plant, &warm_up, 0));
		stress_nap(&testbed->injectors.crew.stress, NAP_NS);
	}
	return measure(plant, &warm_up, 0);
}

struct error *testbed_init(struct testbed *testbed, const struct brief *brief,
			   warning_list *warnings)
{
	testbed->brief = brief;
	testbed->plant = (struct plant){ measure,
					 .context = testbed,
					 .bound = brief->bound,
					 .quantile = brief->quantile,
					 .runs = brief->runs,
					 .more_runs = !brief->runs_given,
					 .random = { brief->seed } };
	if (arch_is_virtual())
		testbed->plant.shake = shake;
	TRY(seats_init(&testbed->seats, brief, CORES_DEVICES));
	TRY(injectors_init(&testbed->injectors, brief, &testbed->seats, warnings));
	if (brief->background) {
		escort_init(&testbed->background, "background", brief->background,
			    brief->target.inheritance, brief->target.show_output);
		testbed->background.child.cpus = &testbed->seats.background;
		TRY(escort_start(&testbed->background, NULL));
	}
	return critical_init(&testbed->task, brief, testbed->seats.cpus.target);
}

struct error *testbed_start(struct testbed *testbed, enum control control)
{
	bool first = !testbed->injectors.control;

	plant_announce(&testbed->plant, "starting");
	if (first && !testbed->brief->steers)
		TRY(testbed->task.ops->start(&testbed->task));
	TRY(injectors_start(&testbed->injectors, &testbed->seats, control));
	if (first && testbed->brief->time_limit_ns && !testbed->brief->steers)
		testbed->deadline_ns = clock_now_ns() + testbed->brief->time_limit_ns;
	return NULL;
}

/* The task never waits for the injectors: a new rate has the time between two calls to set in. */
static struct error *steer(struct testbed *testbed, const struct calibration *calibration,
			   struct logbook *log)
{
	struct injectors *injectors = &testbed->injectors;
	struct history_mark before = injectors_count(injectors);
	struct helm helm;

	for (helm_init(&helm, testbed->plant.bound, testbed->plant.quantile);;) {
		double rate = helm_rate(&helm), alone_ns = helm_alone_ns(&helm), ns = 0;
		double intensity =
			rate && calibration ? calibration_intensity(calibration, rate) : rate;

		injectors_set(injectors, intensity);
		TRY(check(testbed));
		TRY(testbed->task.ops->run(&testbed->task, &ns));
		if (!ns)
			return NULL;
		helm_observe(&helm, ns);

		struct history_mark now = injectors_count(injectors);

		if (!isnan(alone_ns))
			logbook_add(log, (struct log_entry){ (double)(now.time_ns - before.time_ns),
							     (double)(now.count - before.count),
							     intensity, rate, ns, alone_ns, 1,
							     ns > (1 + helm.bound) * alone_ns });
		before = now;
	}
}

struct error *testbed_steer(struct testbed *testbed, const struct calibration *calibration,
			    struct logbook *log)
{
	injectors_set(&testbed->injectors, 0);
	TRY(testbed->task.ops->start(&testbed->task));
	plant_announce(&testbed->plant, "steering");
	if (testbed->brief->time_limit_ns)
		testbed->deadline_ns = clock_now_ns() + testbed->brief->time_limit_ns;
	testbed->task.deadline_ns = testbed->deadline_ns;
	return steer(testbed, calibration, log);
}

void testbed_stop(struct testbed *testbed)
{
	injectors_deinit(&testbed->injectors);
	escort_deinit(&testbed->background);
}

void testbed_deinit(struct testbed *testbed)
{
	testbed_stop(testbed);
	critical_deinit(&testbed->task);
	seats_deinit(&testbed->seats);
}
