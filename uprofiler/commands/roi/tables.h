/* The traffic of code regions as tables, for the terminal and the report. */
#pragma once

#include "commands/roi/result.h"
#include "render/table.h"

/* Adds the first @rows of one list, if it has any. */
void grid_add_traffic(grid_list *grids, const struct traffic_result *traffic, enum breakdown by,
		      size_t rows);
/* The same for the unseen calls, and for all events. */
void grid_add_traffic_notes(grid_list *grids, const struct traffic_result *traffic, size_t rows);
/* Each region's and thread's bandwidth since @before, beside its totals. */
void grid_add_traffic_change(grid_list *grids, const struct traffic_result *before,
			     const struct traffic_result *now, size_t rows);
