/* The experiments of membench. Each one chooses a set of points and measures them. */
#pragma once

#include "commands/membench/run_setup.h"

/* Runs the experiment. After a failure, the result keeps the points measured so far. */
FALLIBLE bench_points_run(struct bench_run *run);
