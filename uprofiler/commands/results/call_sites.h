/* Finds one build's call sites in another, where their lines and offsets have moved. */
#pragma once

#include "experiment/profile_result.h"

/* Two profiles, whose pages have one name for a call site. The rest is borrowed. */
struct aligned_profiles {
	struct profile sides[2];
	VEC(char *) names;
};

/*
 * A function's sites are paired in their order, and take the names of the second profile. If one
 * profile has more of them than the other, they become one object.
 */
struct aligned_profiles sites_align(const struct profile *first, const struct profile *second);
void sites_deinit(struct aligned_profiles *aligned);
