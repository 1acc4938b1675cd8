#include "experiment/verdict.h"

/* Identical calls vary widely if their standard deviation exceeds this share of their time. */
#define WIDE_NOISE 0.1

const char *const profile_verdict_names[] = { "unrecorded", "found", "nothing", "inconclusive",
					      NULL };

double verdict_highest_impact(const struct profile *profile)
{
	double highest = profile->pages.count ? 0 : INFINITY;

	/* A profile of the original BBProf has no intervals, and its own test of significance. */
	vec_each(page, &profile->pages) {
		double high = profile_is_legacy(profile) ? 0 : page->impact.high;

		/* The pages of a cold part share its interval evenly, but one may cause it all. */
		if (profile_pages_start_cold(profile))
			high *= (double)page->group_pages;
		highest = isnan(high) ? INFINITY : fmax(highest, high);
	}
	return highest;
}

size_t verdict_hidden_pages(const struct profile *profile)
{
	size_t found = 0, hidden = 0;

	if (!profile->controls.count || compare_noise(&profile->controls) < WIDE_NOISE)
		return 0;
	vec_each(page, &profile->pages) {
		found += page_weight(page) > 0;
		hidden += !page->significant && page->impact.high > VERDICT_EXCLUDED_SHARE;
	}
	return hidden > found ? hidden : 0;
}

/* Returns whether the profile has covered enough for the finding that nothing matters. */
static bool covers_all_pages(const struct profile *profile)
{
	return !warning_exists(&profile->head.warnings, "unmeasured_pages");
}

enum verdict verdict_of_pages(const struct profile *profile)
{
	if (verdict_hidden_pages(profile))
		return VERDICT_INCONCLUSIVE;
	vec_each(page, &profile->pages) {
		if (page_weight(page) > 0)
			return VERDICT_FOUND;
	}
	return profile->head.complete && covers_all_pages(profile) &&
			       verdict_highest_impact(profile) < VERDICT_EXCLUDED_SHARE ?
		       VERDICT_NOTHING :
		       VERDICT_INCONCLUSIVE;
}

enum verdict verdict_of_cold_start(const struct profile *profile)
{
	const struct cold_start *cold = &profile->cold;

	vec_each(object, &profile->objects) {
		if (object->significant)
			return VERDICT_FOUND;
	}
	/* The cost may be spread over many objects, none of which stands out. */
	if (cold->cold_ns.low > cold->warm_ns.value * (1 + 2 * COMPARE_MIN_CHANGE))
		return VERDICT_FOUND;
	return covers_all_pages(profile) &&
			       cold->cold_ns.high <
				       cold->warm_ns.value * (1 + VERDICT_EXCLUDED_SHARE) ?
		       VERDICT_NOTHING :
		       VERDICT_INCONCLUSIVE;
}

enum verdict verdict_of_profile(const struct profile *profile)
{
	enum verdict pages = verdict_of_pages(profile);
	enum verdict cold =
		profile_has_cold_start(profile) ? verdict_of_cold_start(profile) : pages;

	if (pages == VERDICT_FOUND || cold == VERDICT_FOUND)
		return VERDICT_FOUND;
	/* The cold time of all pages together also bounds that of each. */
	return pages == cold || profile_pages_start_cold(profile) ? cold : VERDICT_INCONCLUSIVE;
}
