/*
 * The colors of this core's second-level cache, found by timing bbprof's own memory. They have no
 * fixed numbers, so all pools of a process share one result.
 */
#pragma once

#include "platform/colors.h"
#include "pool/color_search.h"

/* Returns the size of the cache whose colors are found. */
uint64_t timed_colors_cache_bytes(void);
/* Finds the colors, unless another user has them. The calling thread must stay on its core. */
FALLIBLE timed_colors_get(const struct color_search **search);
/* Undoes a successful timed_colors_get(). */
void timed_colors_put(void);
