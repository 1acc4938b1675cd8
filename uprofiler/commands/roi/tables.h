/* Builds the tables of code regions' traffic, for the terminal and the HTML report. */
#pragma once

#include "commands/roi/result.h"
#include "render/view_table.h"

/* Adds a table with the first @rows records of the list that @by selects, unless that is empty. */
void traffic_add_table(table_list *tables, const struct traffic_result *traffic, enum breakdown by,
		       size_t rows);
/* Adds a table of all perf events and one of the first @rows uncounted calls, unless empty. */
void traffic_add_count_tables(table_list *tables, const struct traffic_result *traffic,
			      size_t rows);
/* Adds the --live table: each region's and thread's bandwidth since @before, and its totals. */
void traffic_add_live_table(table_list *tables, const struct traffic_result *before,
			    const struct traffic_result *now, size_t rows);
