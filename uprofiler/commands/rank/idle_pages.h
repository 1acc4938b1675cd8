/*
 * Finds the pages of a profile that gain next to nothing from the cache, such as data that is read
 * once. The evictor must skip them: they would lengthen its pass, and so hide what the others cost.
 */
#pragma once

#include "experiment/profile_result.h"

/* Returns a flag for each page of @profile, for the caller to free. */
bool *idle_pages_find(const struct profile *profile);
