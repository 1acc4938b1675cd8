/* Samples real calls of a live process, and counts how many of them touch each page. */
#pragma once

#include "live/live.h"
#include "live/replay.h"

struct page_use {
	struct touch first; /* the first access that was seen */
	unsigned int calls; /* how many of the sampled calls have touched the page */
};

typedef VEC(struct page_use) page_use_list;

/* A zeroed survey is empty. */
struct page_survey {
	page_use_list pages; /* sorted by address */
	unsigned int calls;
	remote_addr entry_sp; /* the stack pointer at the first call's entry */
	double call_ns; /* the median time of the calls, as the tracer has seen it */
	double syscalls; /* the mean number in a call, as far as they were counted */
};

/* Samples calls until they bring no new pages, or for a few seconds but not past @deadline_ns. */
FALLIBLE page_survey_run(struct page_survey *survey, struct live *live, uint64_t deadline_ns);
void page_survey_deinit(struct page_survey *survey);
