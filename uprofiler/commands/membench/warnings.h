/* Checks and warnings for the cases in which membench's results would mislead. */
#pragma once

#include "commands/membench/run_setup.h"

/* Fails if memory that should be uncached is as fast as the cache, which a hypervisor can cause. */
FALLIBLE membench_check_uncached(struct bench_run *run);
/* Adds the warnings for the points that the result has. */
void membench_add_warnings(const struct bench_run *run);
