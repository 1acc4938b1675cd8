/*
 * Finds the pages that matter in few trials. It screens groups, splits those that may hide such a
 * page, and samples a page until its interval is settled. It knows nothing of back ends.
 */
#pragma once

#include "search/groups.h"
#include "search/sampler.h"

/* All zeroes, and then the first part is set by the caller. */
struct search {
	candidate_list candidates;
	/* Singles out @count pages, or none for a control. */
	struct error *(*trial)(void *context, const uint32_t *pages, size_t count,
			       struct outcome *outcome);
	void *context;
	enum direction direction;
	bool dilutes; /* a page in a group of n may show only 1/n of its impact */
	size_t max_pages; /* in a group, or 0 */
	uint64_t samples; /* for each page that is not dropped, or 0 to have them chosen */
	bool exhaustive; /* no groups, and no page is dropped */
	double trial_ns; /* a guess, to plan for a deadline */

	group_list groups; /* the sampler's subjects */
	sample_list controls;
	size_t unproven; /* pages that may matter, and were left with too few samples to show it */
};

/* Takes over the trial of @sampler. After an error, @search holds what was measured. */
FALLIBLE search_run(struct search *search, struct sampler *sampler);
void search_deinit(struct search *search);

/* The smallest group with samples that has the pages of @group, or NULL. */
const struct group *search_evidence(const struct search *search, const struct group *group);
/* What a @group of several says about any one of its pages: an even share, and wide bounds. */
struct estimate search_share(const struct search *search, const struct group *group);
