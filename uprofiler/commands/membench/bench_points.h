/* Which points each experiment of membench measures. */
#pragma once

#include "commands/membench/bench_run.h"

/* After a failure, the result has the points so far. */
FALLIBLE bench_points_run(struct bench_run *run);
