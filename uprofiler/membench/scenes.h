/* Which points each experiment of membench measures. */
#pragma once

#include "membench/survey.h"

/* After a failure, the result has the points so far. */
FALLIBLE scenes_run(struct survey *survey);
