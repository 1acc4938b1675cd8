/* The reasons to doubt what was counted. */
#pragma once

#include "instrument/segment.h"
#include "result/result.h"

/* Adds warnings to @result, which is filled. @wait_status is the program's. */
void doubts_of_traffic(const struct segment *segment, int wait_status, struct result *result);
