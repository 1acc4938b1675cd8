/* SPDX-License-Identifier: GPL-2.0 */
/* Pools of the frames that have certain cache colors. */
#ifndef KPROFILER_COLORS_H
#define KPROFILER_COLORS_H

#include "pool.h"

/* Checks @spec, and returns a full pool that is not published, or an error. */
struct pool *colors_create(const struct kprofiler_pool *spec);
/* Takes up to @max free frames that pool->missing asks for, and returns how many. */
unsigned long colors_fill(struct pool *pool, unsigned long max);

#endif
