/* The tables of a memory benchmark. */
#pragma once

#include "membench_result/membench_result.h"
#include "render/table.h"

grid_list grids_of_bench(const struct bench_result *bench);
