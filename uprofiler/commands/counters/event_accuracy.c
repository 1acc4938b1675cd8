#include "commands/counters/event_accuracy.h"

#include <math.h>

#include "stress/access_ops.h"

#define TOLERANCE 0.15
/* A model that counts more than this per cached line counts accesses instead of memory traffic. */
#define MAX_CACHED 0.125
#define EPSILON 1e-9
/* Fitted weights are rounded up to a multiple of this, so that the printed formula is safe too. */
#define WEIGHT_STEP 1e-4

double event_accuracy_fraction(double ratio)
{
	double near = round(8 * ratio) / 8, far = near + (ratio > near ? 0.125 : -0.125);

	/* A relative tolerance would be 0 around 0, so 0 gets the same tolerance as 1/8. */
	if (fabs(ratio - near) <= TOLERANCE * fmax(near, 0.125))
		return near;
	return fabs(ratio - far) <= TOLERANCE * far ? far : NAN;
}

double event_accuracy_steady_fraction(struct estimate ratio)
{
	double fraction = event_accuracy_fraction(ratio.value),
	       margin = TOLERANCE * fmax(fraction, 0.125);

	return ratio.low < fraction - margin || ratio.high > fraction + margin ? NAN : fraction;
}

/* Returns the memory's cost per line of @op, in reads. NAN for a prefetch, which may be dropped. */
static double event_accuracy_cost(const struct event_accuracy *accuracy, enum kprofiler_op op)
{
	if (op >= KPROFILER_OP_PREFETCH_L1 && op <= KPROFILER_OP_PREFETCH_L3)
		return NAN;
	if (op == KPROFILER_OP_READ || op == KPROFILER_OP_READ_NT)
		return 1;
	return accuracy->write_weight + (access_counted_bytes(op) > KPROFILER_LINE_BYTES);
}

/*
 * Returns the event's reliable count per line of @op, divided by the line's cost. Returns NAN if
 * @op does not count for safety.
 */
static double coverage(const struct event_accuracy *accuracy, const struct event_row *row, int op)
{
	struct estimate ratio = row->ratios[op];

	return isnan(ratio.value) ? NAN :
				    fmax(event_accuracy_steady_fraction(ratio), 0) /
					    event_accuracy_cost(accuracy, op);
}

static const struct event_row *row_of(const struct event_accuracy *accuracy,
				      const struct pmu_event *event)
{
	vec_each(row, &accuracy->rows) {
		if (row->available && strcmp(row->event.name, event->name) == 0)
			return row;
	}
	return NULL;
}

bool event_accuracy_score(const struct event_accuracy *accuracy, const struct model *model,
			  struct model_score *score)
{
	double sum = 0, ops = 0;

	*score = (struct model_score){ .min = NAN, .max = NAN };
	for (const struct model_term *term = model->terms; term < model->terms + model->count;
	     term++) {
		const struct event_row *row = row_of(accuracy, &term->event);

		if (!row)
			return false;
		for (int op = 0; op < EVENT_ACCURACY_OPS; op++)
			score->ratios[op] += term->weight * coverage(accuracy, row, op);
		score->cached += term->weight * row->cached_ratio;
	}
	for (int op = 0; op < EVENT_ACCURACY_OPS; op++) {
		score->min = fmin(score->min, score->ratios[op]);
		score->max = fmax(score->max, score->ratios[op]);
		sum += fmax(score->ratios[op], 0);
		ops += !isnan(score->ratios[op]);
	}
	/* Most accesses of real programs hit the cache, so charging for those weighs most. */
	score->overestimate = sum / ops - 1 + 10 * score->cached;
	score->safe = score->min >= 1 - EPSILON;
	return true;
}

struct fit {
	const struct event_accuracy *accuracy;
	struct model best;
	double overestimate;
};

static void add_term(struct model *model, const struct event_row *row, double weight)
{
	if (weight > EPSILON)
		model->terms[model->count++] =
			(struct model_term){ ceil(weight / WEIGHT_STEP - EPSILON) * WEIGHT_STEP,
					     row->event };
}

/* Keeps a_weight * a + b_weight * b as the best fit, if it is safe and overestimates less. */
static void try_weights(struct fit *fit, const struct event_row *a, double a_weight,
			const struct event_row *b, double b_weight)
{
	struct model model = { "fitted", .scale = KPROFILER_LINE_BYTES };
	struct model_score score;

	if (!isfinite(a_weight + b_weight) || a_weight < 0 || b_weight < 0)
		return;
	add_term(&model, a, a_weight);
	add_term(&model, b, b_weight);
	if (!event_accuracy_score(fit->accuracy, &model, &score) || !score.safe ||
	    score.cached > MAX_CACHED || score.overestimate >= fit->overestimate - 10 * WEIGHT_STEP)
		return;
	fit->best = model;
	fit->overestimate = score.overestimate;
}

/*
 * Tries weights for the events @a and @b. This is a linear program, so the best weights lie at a
 * vertex of the safe ones, where two operations are counted exactly. Cramer's rule gives each
 * vertex.
 */
static void fit_pair(struct fit *fit, const struct event_row *a, const struct event_row *b)
{
	for (int one = 0; one < EVENT_ACCURACY_OPS; one++) {
		for (int two = 0; two < one; two++) {
			double a1 = coverage(fit->accuracy, a, one),
			       a2 = coverage(fit->accuracy, a, two);
			double b1 = coverage(fit->accuracy, b, one),
			       b2 = coverage(fit->accuracy, b, two);
			double determinant = a1 * b2 - a2 * b1;

			if (fabs(determinant) > EPSILON)
				try_weights(fit, a, (b2 - b1) / determinant, b,
					    (a1 - a2) / determinant);
		}
	}
}

bool event_accuracy_fit(const struct event_accuracy *accuracy, bool single, struct model *model)
{
	struct fit fit = { accuracy, .overestimate = INFINITY };

	vec_each(row, &accuracy->rows) {
		for (int op = 0; op < EVENT_ACCURACY_OPS; op++)
			try_weights(&fit, row, 1 / coverage(accuracy, row, op), row, 0);
	}
	for (size_t i = 0; !single && i < accuracy->rows.count; i++) {
		for (size_t j = i + 1; j < accuracy->rows.count; j++)
			fit_pair(&fit, &accuracy->rows.at[i], &accuracy->rows.at[j]);
	}
	*model = fit.best;
	return fit.best.count;
}
