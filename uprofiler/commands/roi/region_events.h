/* Tells the threads of an instrumented program which perf events to count in code regions. */
#pragma once

#include "bbprof/roi_layout.h"
#include "util/error.h"
#include "util/string_list.h"

/*
 * Writes the attributes of the events in the comma-separated @list into @segment, and appends the
 * name of each slot to @names. An event takes a slot for each type of core, and the names of its
 * further slots are empty.
 */
FALLIBLE region_events_configure(const char *list, struct bbprof_segment *segment,
				 string_list *names);
