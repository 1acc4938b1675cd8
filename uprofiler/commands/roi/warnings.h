/* Warns when the counts or times of code regions may be wrong or incomplete. */
#pragma once

#include "commands/roi/result.h"
#include "instrument/shared_counts.h"

/* Adds warnings to @result, whose records must be filled. @wait_status is the program's. */
void traffic_add_warnings(const struct segment *segment, int wait_status,
			  struct traffic_result *result);
