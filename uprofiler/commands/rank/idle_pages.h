/*
 * Finds the pages of a profile whose impact is small beside the others', such as data that is read
 * once. They would lengthen the evictor's pass, and so hide what the others cost.
 */
#pragma once

#include "experiment/profile_result.h"

/* Returns a flag for each page of @profile, for the caller to free. */
bool *idle_pages_find(const struct profile *profile);
