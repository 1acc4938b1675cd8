/*
 * Chooses the pages that live trials act on. Each costs time in every pause, so their number is
 * limited, and the calls may differ in which pages they touch.
 */
#pragma once

#include "live/page_survey.h"

struct page_choice {
	page_use_list pages; /* the most often touched first */
	double share; /* of the pages that a call touches, those that are among them */
	size_t wanted_pages; /* the limit that would have been enough for all */
};

/*
 * Chooses at most @max_pages from @survey. Where the calls touch ever new pages of one range, as in
 * a hash table, the whole range is chosen or none of it. @run must have its current layout.
 */
FALLIBLE page_choice_init(struct page_choice *choice, const struct page_survey *survey,
			  const struct run *run, unsigned int regions, size_t max_pages);
void page_choice_deinit(struct page_choice *choice);
