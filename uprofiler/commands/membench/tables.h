/* The tables of a memory benchmark. */
#pragma once

#include "render/table.h"
#include "membench_result/membench_result.h"

grid_list grids_of_bench(const struct bench_result *bench);
