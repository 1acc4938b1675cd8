#include "experiment/curve.h"

#include <sys/param.h>

#include "stats/summary.h"

#define EVEN_STEPS 20U
#define FINER_STEPS 5U

void curve_deinit(struct curve *curve)
{
	vec_free(&curve->points);
	vec_free(&curve->controls);
}

/* Returns the largest measured number of pages that falls short of the working set. */
static uint32_t find_working_set(struct curve *curve)
{
	size_t count = curve->points.count, enough = 0;
	AUTO_FREE double *fit = xcalloc(count, sizeof(*fit));

	/* More cached pages cannot cost time, so a rise is noise. */
	for (size_t i = 0; i < count; i++)
		fit[i] = curve->points.at[i].change.value;
	summary_fit_falling(fit, count);

	while (curve->has_gain && enough < count && fit[enough] > (1 - CURVE_GAIN) * fit[0])
		enough++;
	curve->working_set_pages = !enough	   ? 0 :
				   enough == count ? curve->most_pages :
						     curve->points.at[enough].pages;
	return enough ? curve->points.at[enough - 1].pages : 0;
}

static uint32_t evaluate(struct curve *curve, const struct sampler *sampler)
{
	AUTO_FREE sample_list *samples = xcalloc(curve->most_pages + 1, sizeof(*samples));
	size_t count = 0;

	curve->points.count = curve->controls.count = 0;
	sampler_collect(sampler, samples, &curve->controls);
	for (uint32_t pages = 0; pages <= curve->most_pages; pages++) {
		if (!samples[pages].count)
			continue;
		vec_push(&curve->points, pages, .samples = samples[pages].count);
		samples[count++] = samples[pages];
	}
	if (!count)
		return 0;

	AUTO_FREE struct comparison *comparisons = xcalloc(count, sizeof(*comparisons));

	compare_subjects(samples, count, &curve->controls, DIRECTION_SLOWER, comparisons);
	for (size_t i = 0; i < count; i++) {
		curve->points.at[i].change = comparisons[i].change;
		vec_free(&samples[i]);
	}
	curve->has_gain = comparisons[0].change.low > COMPARE_LEAST_CHANGE;
	return find_working_set(curve);
}

struct error *curve_measure(struct curve *curve, struct sampler *sampler, uint64_t rounds,
			    bool every)
{
	VEC(uint32_t) next AUTO_VEC = { 0 };
	uint32_t most = curve->most_pages, step = every ? 1 : MAX(most / EVEN_STEPS, 1U);

	/* Even steps, and powers of two before the first, where a few hot pages would show. */
	for (uint32_t pages = 0; pages <= most; pages++) {
		if (pages % step == 0 || pages == most || (pages < step && powerof2(pages)))
			vec_push(&next, pages);
	}

	for (const char *stage = "rank"; next.count; stage = "working set") {
		struct error *error = sampler_run(sampler, stage, next.at, next.count, &rounds);
		uint32_t low = evaluate(curve, sampler), high = curve->working_set_pages;

		if (error || sampler->out_of_time)
			return error;
		/* Neighbors in a long curve differ by less than any noise. */
		next.count = 0;
		step = MAX(howmany(high - low, FINER_STEPS), MAX(high / 100, 1U));
		for (uint32_t pages = low + step; pages < high; pages += step)
			vec_push(&next, pages);
	}
	return NULL;
}
