/* The tables of a memory benchmark. */
#pragma once

#include "output/grid.h"
#include "result/bench.h"

grid_list grids_of_bench(const struct bench_result *bench);
