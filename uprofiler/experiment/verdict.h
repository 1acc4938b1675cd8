/* Decides whether a profile has found something, has excluded an effect, or has done neither. */
#pragma once

#include "experiment/profile_result.h"

/* "Nothing matters" means that the data exclude an effect of this share of the call's time. */
#define VERDICT_EXCLUDED_SHARE 0.05

/* Ends with NULL. */
extern const char *const profile_verdict_names[];

/*
 * Returns how many pages may matter unseen because identical calls varied widely, as on a machine
 * that changes its speed. It is 0 unless they outnumber the pages that were found.
 */
size_t verdict_hidden_pages(const struct profile *profile);
/* Returns the verdict on the pages' impacts. */
enum verdict verdict_of_pages(const struct profile *profile);
/* Returns the verdict on the cost of a cold start, which the profile must have. */
enum verdict verdict_of_cold_start(const struct profile *profile);
/* Returns "found" if either of the two is, and "nothing" if both are. */
enum verdict verdict_of_profile(const struct profile *profile);
/*
 * Returns the highest impact that the data allow for one page. It is INFINITY if they set no
 * bound.
 */
double verdict_highest_impact(const struct profile *profile);
