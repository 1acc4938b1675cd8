/* Matches the allocation call sites of two builds, between which lines and offsets have moved. */
#pragma once

#include "experiment/profile_result.h"

/*
 * Shallow copies of two profiles, in which matching call sites have the same name. Only the page
 * arrays and @names are owned. Everything else points into the original profiles.
 */
struct aligned_profiles {
	struct profile sides[2];
	VEC(char *) names;
};

/*
 * Pairs the call sites within each function in order, and names them as in the second profile. If
 * the profiles have different numbers of sites in a function, those sites are merged into one
 * object.
 */
struct aligned_profiles sites_align(const struct profile *first, const struct profile *second);
void sites_deinit(struct aligned_profiles *aligned);
