/* Reasons not to believe a memory benchmark. */
#pragma once

#include "commands/membench/bench_run.h"

/* Fails if memory that is to be uncached is as fast as the cache, as a hypervisor can make it. */
FALLIBLE membench_check_uncached(struct bench_run *run);
/* Adds the warnings for the points that the result has. */
void membench_add_warnings(const struct bench_run *run);
