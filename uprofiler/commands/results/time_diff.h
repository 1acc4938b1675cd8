/* Compares the call's warm and cold times in two results, which come from different runs. */
#pragma once

#include "render/view.h"
#include "result/result.h"

struct time_change {
	double first_ns, second_ns;
	struct estimate
		change; /* as a fraction of first_ns; NAN unless both results have the time */
};

struct time_diff {
	struct time_change runtime, cold;
	int64_t first_working_set_pages, second_working_set_pages;
};

extern const struct field time_diff_schema[];

struct time_diff time_diff_of(const struct call_summary *first, const struct call_summary *second);
void time_diff_describe(struct view *view, const struct time_diff *diff);
/*
 * Fails with STATUS_SLOWER if either time has grown by more than @limit, beyond the noise. Adds a
 * warning if the check cannot decide.
 */
FALLIBLE time_diff_check(const struct time_diff *diff, double limit, warning_list *warnings);
