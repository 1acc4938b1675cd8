/* SPDX-License-Identifier: GPL-2.0 */
/* Creates and fills pools whose frames all have chosen cache colors. */
#ifndef KPROFILER_COLOR_POOLS_H
#define KPROFILER_COLOR_POOLS_H

#include "pool.h"

/* Validates @spec, and returns a filled pool that is not published yet, or an ERR_PTR(). */
struct pool *colors_create(const struct kprofiler_pool *spec);
/* Adds up to @max free frames of the colors in pool->missing. Returns how many it added. */
unsigned long colors_fill(struct pool *pool, unsigned long max);

#endif
