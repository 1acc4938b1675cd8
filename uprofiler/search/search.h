/*
 * Finds the pages that matter in few trials, by adaptive group testing. It screens groups of pages,
 * splits those that may contain such a page, and samples each single page until its interval is
 * narrow enough. It knows nothing of back ends.
 */
#pragma once

#include "search/groups.h"
#include "search/trial_rounds.h"

/* The caller zeroes this and sets the members up to @trial_ns. The rest are the result. */
struct search {
	candidate_list candidates;
	/* Runs one trial that tests @count pages. For a control, @count is 0. */
	struct error *(*trial)(void *context, const uint32_t *pages, size_t count,
			       struct outcome *outcome);
	void *context;
	enum direction direction;
	bool dilutes; /* a page in a group of n may show only 1/n of its impact */
	size_t max_pages; /* the largest size of a group, or 0 for no limit */
	/* Samples for each page that is not dropped, or 0 to let the search choose. */
	uint64_t samples;
	bool exhaustive; /* test every page alone, and drop none */
	double trial_ns; /* estimated time of a trial, to plan for a deadline */

	group_list groups; /* the sampler's subjects */
	sample_list controls;
	/* The number of pages that may matter, but have too few samples to show it. */
	size_t undersampled;
};

/*
 * Runs the search, replacing @sampler's trial callback with its own. After an error, @search holds
 * what was measured.
 */
FALLIBLE search_run(struct search *search, struct sampler *sampler);
void search_deinit(struct search *search);

/* Returns @group if it has samples, or else its nearest ancestor that has, or NULL. */
const struct group *search_evidence(const struct search *search, const struct group *group);
/*
 * Estimates the impact of one page that was measured only as part of @group. The value is an even
 * share of the group's effect. The interval reaches from no effect to this page causing it all.
 */
struct estimate search_share(const struct search *search, const struct group *group);
