#include "commands/inject/rate_controller.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "commands/inject/calibration.h"
#include "stats/summary.h"

#define FIRST_PROBES 10
/* A majority of the baseline's probes, so that one group can move their median. */
#define PROBES_PER_GROUP (RATE_CONTROLLER_BASELINE_PROBES / 2 + 1)
#define CALLS_BETWEEN_PROBES 28
#define FIRST_RATE 0.02
/*
 * Steps of log(rate). FALL doubles with each late call in a row, up to MAX_FALL. FIRST_RISE applies
 * until the first late call, like TCP's slow start.
 */
#define FALL 0.12
#define MAX_FALL 1.5
#define FIRST_RISE 0.1
#define SLACK_RISE 0.05
/* After this many calls in a row within half of the bound, the rate rises by SLACK_RISE. */
#define SLACK_CALLS 20
/* The controller aims at this fraction of the late calls that the quantile allows. */
#define TARGET_LATE_SHARE 0.4
/* The EWMA of late calls spans as many calls as it takes for the quantile to allow this many. */
#define EWMA_LATE_CALLS 10
/* This many late or early calls in a row trigger probes, since the task may have changed. */
#define STREAK_TO_PROBE 3

void rate_controller_init(struct rate_controller *controller, double bound, double quantile)
{
	*controller = (struct rate_controller){ bound,
						quantile,
						FIRST_RATE,
						.baseline_ns = NAN,
						.tail = 1,
						.probes_due = FIRST_PROBES,
						.warming_up = true };
}

double rate_controller_rate(const struct rate_controller *controller)
{
	return controller->probes_due ? 0 : controller->rate;
}

double rate_controller_alone_ns(const struct rate_controller *controller)
{
	return controller->baseline_ns * controller->tail;
}

/*
 * Updates the baseline and the tail with a probe. For the tail, the middle one of the latest probes
 * is divided by the baseline from before it, as any other call would be. If the baseline has since
 * risen by more than the bound, that ratio would reflect a change of the task instead of noise, so
 * the new baseline is the divisor.
 */
static void observe_probe(struct rate_controller *controller, double ns)
{
	double sorted[RATE_CONTROLLER_TAIL_PROBES];

	controller->probes_due--;
	controller->baselines_ns[controller->probe_count % RATE_CONTROLLER_BASELINE_PROBES] =
		controller->baseline_ns;
	controller->probes_ns[controller->probe_count++ % RATE_CONTROLLER_BASELINE_PROBES] = ns;
	if (controller->probe_count < RATE_CONTROLLER_BASELINE_PROBES)
		return;
	memcpy(sorted, controller->probes_ns, sizeof(controller->probes_ns));
	controller->baseline_ns = summary_median(sorted, RATE_CONTROLLER_BASELINE_PROBES);

	size_t middle =
		(controller->probe_count - PROBES_PER_GROUP) % RATE_CONTROLLER_BASELINE_PROBES;
	double before_ns = controller->baselines_ns[middle];
	bool steady = controller->baseline_ns < (1 + controller->bound) * before_ns;

	controller->tails[controller->tail_count++ % RATE_CONTROLLER_TAIL_PROBES] =
		controller->probes_ns[middle] / (steady ? before_ns : controller->baseline_ns);
	memcpy(sorted, controller->tails, sizeof(controller->tails));

	struct estimate tail = summary_quantile_bounds(
		sorted, MIN(controller->tail_count, RATE_CONTROLLER_TAIL_PROBES),
		controller->quantile);

	controller->tail = fmax(tail.value, 1);
	controller->tail_low = fmax(tail.low, 1);
}

/*
 * Returns the next change of log(rate). The usual rise balances FALL at the target share of late
 * calls: rise * (1 - target) = FALL * target.
 */
static double next_step(const struct rate_controller *controller)
{
	double target = TARGET_LATE_SHARE * (1 - controller->quantile);

	if (controller->late_streak)
		return -fmin(FALL * exp2(controller->late_streak - 1), MAX_FALL);
	if (!controller->ever_late && controller->slack_streak)
		return FIRST_RISE;
	if (controller->late_share > 1 - controller->quantile)
		return 0;
	return controller->slack_streak >= SLACK_CALLS ? SLACK_RISE : FALL * target / (1 - target);
}

static void adjust_rate(struct rate_controller *controller, double ns)
{
	double slowdown = ns / (controller->baseline_ns * controller->tail_low) - 1;
	bool late = slowdown > controller->bound;
	bool fast = ns * (1 + controller->bound / 2) < controller->baseline_ns;

	controller->late_streak = late ? controller->late_streak + 1 : 0;
	controller->fast_streak = fast ? controller->fast_streak + 1 : 0;
	controller->slack_streak = slowdown < controller->bound / 2 ?
					   MIN(controller->slack_streak + 1, SLACK_CALLS) :
					   0;
	controller->ever_late |= late;
	controller->late_share +=
		(late - controller->late_share) * (1 - controller->quantile) / EWMA_LATE_CALLS;
	controller->rate = fmin(fmax(controller->rate * exp(next_step(controller)), MIN_RATE), 1);
	if (++controller->since_probes < CALLS_BETWEEN_PROBES &&
	    controller->late_streak != STREAK_TO_PROBE &&
	    controller->fast_streak != STREAK_TO_PROBE)
		return;
	controller->since_probes = 0;
	controller->probes_due = PROBES_PER_GROUP;
	controller->warming_up = true;
}

void rate_controller_observe(struct rate_controller *controller, double ns)
{
	if (controller->warming_up)
		controller->warming_up = false;
	else if (controller->probes_due)
		observe_probe(controller, ns);
	else
		adjust_rate(controller, ns);
}
