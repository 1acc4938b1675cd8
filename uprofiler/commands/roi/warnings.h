/* The reasons to doubt what was counted. */
#pragma once

#include "commands/roi/result.h"
#include "instrument/segment.h"

/* Adds warnings to @result, which is filled. @wait_status is the program's. */
void traffic_add_warnings(const struct segment *segment, int wait_status,
			  struct traffic_result *result);
