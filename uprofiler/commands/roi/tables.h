/* The traffic of code regions as tables, for the terminal and the report. */
#pragma once

#include "commands/roi/result.h"
#include "render/table.h"

/* Adds the first @rows of one list, if it has any. */
void traffic_add_table(table_list *tables, const struct traffic_result *traffic, enum breakdown by,
		       size_t rows);
/* The same for the unseen calls, and for all events. */
void traffic_add_note_tables(table_list *tables, const struct traffic_result *traffic, size_t rows);
/* Each region's and thread's bandwidth since @before, beside its totals. */
void traffic_add_live_table(table_list *tables, const struct traffic_result *before,
			    const struct traffic_result *now, size_t rows);
