/* Finds the plateaus of a sweep over sizes, and says which cache each one is. */
#pragma once

#include "membench_result/membench_result.h"
#include "platform/topology.h"

/* Appends a record to @levels for each plateau of @points, one sweep over rising sizes. */
void levels_find(const struct bench_record *points, size_t count, const struct core *core,
		 bench_list *levels);
/*
 * Returns the number, from 1, of the last cache that a sweep up to @max_bytes has passed without
 * finding a level for it among the @count @levels. Returns 0 if there is none.
 */
int levels_missing(const struct bench_record *levels, size_t count, const struct core *core,
		   uint64_t max_bytes);
