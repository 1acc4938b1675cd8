#include "commands/inject/rate_controller.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "commands/inject/calibration.h"
#include "stats/summary.h"

#define FIRST_PROBES 10
/* Enough to turn the median. */
#define STRETCH_PROBES (RATE_CONTROLLER_LEVEL_PROBES / 2 + 1)
#define CALLS_BETWEEN_PROBES 28
#define FIRST_RATE 0.02
/* Steps of the rate's logarithm. A fall doubles with each late call in a row. */
#define FALL 0.12
#define MAX_FALL 1.5
#define FIRST_RISE 0.1
#define CALM_RISE 0.05
/* So many calls in a row that use under half of the bound show that there is room. */
#define CALM_CALLS 20
/* Of the late calls that the quantile allows. */
#define AIMED_SHARE 0.4
/* The share of late calls is that of a stretch in which the quantile allows so many. */
#define REMEMBERED_LATE 10
/* So many in a row are late or early because the task itself has changed, perhaps. */
#define SURPRISES 3

void rate_controller_init(struct rate_controller *controller, double bound, double quantile)
{
	*controller =
		(struct rate_controller){ bound,	   quantile,  FIRST_RATE,
					  .level_ns = NAN, .tail = 1, .probes_due = FIRST_PROBES,
					  .warming = true };
}

double rate_controller_rate(const struct rate_controller *controller)
{
	return controller->probes_due ? 0 : controller->rate;
}

double rate_controller_alone_ns(const struct rate_controller *controller)
{
	return controller->level_ns * controller->tail;
}

/*
 * A probe is compared with the level before it, as any other call is. Where the task has made a
 * step, that would be no noise, and so the median around the probe takes its place.
 */
static void probe(struct rate_controller *controller, double ns)
{
	double sorted[RATE_CONTROLLER_TAIL_PROBES];

	controller->probes_due--;
	controller->levels_ns[controller->probe_count % RATE_CONTROLLER_LEVEL_PROBES] =
		controller->level_ns;
	controller->probes_ns[controller->probe_count++ % RATE_CONTROLLER_LEVEL_PROBES] = ns;
	if (controller->probe_count < RATE_CONTROLLER_LEVEL_PROBES)
		return;
	memcpy(sorted, controller->probes_ns, sizeof(controller->probes_ns));
	controller->level_ns = summary_median(sorted, RATE_CONTROLLER_LEVEL_PROBES);

	size_t middle = (controller->probe_count - STRETCH_PROBES) % RATE_CONTROLLER_LEVEL_PROBES;
	double before_ns = controller->levels_ns[middle];
	bool steady = controller->level_ns < (1 + controller->bound) * before_ns;

	controller->tails[controller->tail_count++ % RATE_CONTROLLER_TAIL_PROBES] =
		controller->probes_ns[middle] / (steady ? before_ns : controller->level_ns);
	memcpy(sorted, controller->tails, sizeof(controller->tails));

	struct estimate tail = summary_quantile_bounds(
		sorted, MIN(controller->tail_count, RATE_CONTROLLER_TAIL_PROBES),
		controller->quantile);

	controller->tail = fmax(tail.value, 1);
	controller->sure_tail = fmax(tail.low, 1);
}

static double step_for(const struct rate_controller *controller)
{
	double aimed = AIMED_SHARE * (1 - controller->quantile);

	if (controller->late_streak)
		return -fmin(FALL * exp2(controller->late_streak - 1), MAX_FALL);
	if (!controller->ever_late && controller->calm_streak)
		return FIRST_RISE;
	if (controller->late_share > 1 - controller->quantile)
		return 0;
	return controller->calm_streak >= CALM_CALLS ? CALM_RISE : FALL * aimed / (1 - aimed);
}

static void steer(struct rate_controller *controller, double ns)
{
	double slowdown = ns / (controller->level_ns * controller->sure_tail) - 1;
	bool late = slowdown > controller->bound;
	bool fast = ns * (1 + controller->bound / 2) < controller->level_ns;

	controller->late_streak = late ? controller->late_streak + 1 : 0;
	controller->fast_streak = fast ? controller->fast_streak + 1 : 0;
	controller->calm_streak =
		slowdown < controller->bound / 2 ? MIN(controller->calm_streak + 1, CALM_CALLS) : 0;
	controller->ever_late |= late;
	controller->late_share +=
		(late - controller->late_share) * (1 - controller->quantile) / REMEMBERED_LATE;
	controller->rate = fmin(fmax(controller->rate * exp(step_for(controller)), MIN_RATE), 1);
	if (++controller->since_probes < CALLS_BETWEEN_PROBES &&
	    controller->late_streak != SURPRISES && controller->fast_streak != SURPRISES)
		return;
	controller->since_probes = 0;
	controller->probes_due = STRETCH_PROBES;
	controller->warming = true;
}

void rate_controller_observe(struct rate_controller *controller, double ns)
{
	if (controller->warming)
		controller->warming = false;
	else if (controller->probes_due)
		probe(controller, ns);
	else
		steer(controller, ns);
}
