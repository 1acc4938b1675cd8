/* Reasons not to believe a memory benchmark. */
#pragma once

#include "commands/membench/bench_run.h"

/* Fails if memory that is to be uncached is as fast as the cache, as a hypervisor can make it. */
FALLIBLE doubts_prove_uncached(struct survey *survey);
/* Adds the warnings for the points that the result has. */
void doubts_warn(const struct survey *survey);
