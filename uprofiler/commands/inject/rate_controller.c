#include "commands/inject/rate_controller.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "commands/inject/calibration.h"
#include "stats/summary.h"

#define FIRST_PROBES 10
/* Enough to turn the median. */
#define STRETCH_PROBES (HELM_LEVEL_PROBES / 2 + 1)
#define CALLS_BETWEEN_PROBES 28
#define FIRST_RATE 0.02
/* Steps of the rate's logarithm. A fall doubles with each late call in a row. */
#define FALL 0.12
#define MOST_FALL 1.5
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

void helm_init(struct helm *helm, double bound, double quantile)
{
	*helm = (struct helm){ bound,		quantile,  FIRST_RATE,
			       .level_ns = NAN, .tail = 1, .probes_due = FIRST_PROBES,
			       .warming = true };
}

double helm_rate(const struct helm *helm)
{
	return helm->probes_due ? 0 : helm->rate;
}

double helm_alone_ns(const struct helm *helm)
{
	return helm->level_ns * helm->tail;
}

/*
 * A probe is compared with the level before it, as any other call is. Where the task has made a
 * step, that would be no noise, and so the median around the probe takes its place.
 */
static void probe(struct helm *helm, double ns)
{
	double sorted[HELM_TAIL_PROBES];

	helm->probes_due--;
	helm->levels_ns[helm->probe_count % HELM_LEVEL_PROBES] = helm->level_ns;
	helm->probes_ns[helm->probe_count++ % HELM_LEVEL_PROBES] = ns;
	if (helm->probe_count < HELM_LEVEL_PROBES)
		return;
	memcpy(sorted, helm->probes_ns, sizeof(helm->probes_ns));
	helm->level_ns = summary_median(sorted, HELM_LEVEL_PROBES);

	size_t middle = (helm->probe_count - STRETCH_PROBES) % HELM_LEVEL_PROBES;
	double before_ns = helm->levels_ns[middle];
	bool steady = helm->level_ns < (1 + helm->bound) * before_ns;

	helm->tails[helm->tail_count++ % HELM_TAIL_PROBES] =
		helm->probes_ns[middle] / (steady ? before_ns : helm->level_ns);
	memcpy(sorted, helm->tails, sizeof(helm->tails));

	struct estimate tail = summary_quantile_bounds(
		sorted, MIN(helm->tail_count, HELM_TAIL_PROBES), helm->quantile);

	helm->tail = fmax(tail.value, 1);
	helm->sure_tail = fmax(tail.low, 1);
}

static double step_for(const struct helm *helm)
{
	double aimed = AIMED_SHARE * (1 - helm->quantile);

	if (helm->late_streak)
		return -fmin(FALL * exp2(helm->late_streak - 1), MOST_FALL);
	if (!helm->ever_late && helm->calm_streak)
		return FIRST_RISE;
	if (helm->late_share > 1 - helm->quantile)
		return 0;
	return helm->calm_streak >= CALM_CALLS ? CALM_RISE : FALL * aimed / (1 - aimed);
}

static void steer(struct helm *helm, double ns)
{
	double slowdown = ns / (helm->level_ns * helm->sure_tail) - 1;
	bool late = slowdown > helm->bound;
	bool fast = ns * (1 + helm->bound / 2) < helm->level_ns;

	helm->late_streak = late ? helm->late_streak + 1 : 0;
	helm->fast_streak = fast ? helm->fast_streak + 1 : 0;
	helm->calm_streak = slowdown < helm->bound / 2 ? MIN(helm->calm_streak + 1, CALM_CALLS) : 0;
	helm->ever_late |= late;
	helm->late_share += (late - helm->late_share) * (1 - helm->quantile) / REMEMBERED_LATE;
	helm->rate = fmin(fmax(helm->rate * exp(step_for(helm)), LEAST_RATE), 1);
	if (++helm->since_probes < CALLS_BETWEEN_PROBES && helm->late_streak != SURPRISES &&
	    helm->fast_streak != SURPRISES)
		return;
	helm->since_probes = 0;
	helm->probes_due = STRETCH_PROBES;
	helm->warming = true;
}

void helm_observe(struct helm *helm, double ns)
{
	if (helm->warming)
		helm->warming = false;
	else if (helm->probes_due)
		probe(helm, ns);
	else
		steer(helm, ns);
}
