/* Finds the plateaus of a sweep over sizes, and says which cache each one is. */
#pragma once

#include "membench_result/membench_result.h"
#include "platform/topology.h"

/* Appends a record to @levels for each plateau of @points, one sweep over rising sizes. */
void levels_find(const struct bench_record *points, size_t count, const struct core *core,
		 bench_list *levels);
