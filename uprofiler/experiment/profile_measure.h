/*
 * Measures how much each page matters: the change in runtime when that page alone loses the cache,
 * keeps it, or is moved.
 */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/*
 * Measures a profile into @result. The session of @experiment must have been started. If @earlier
 * is not NULL, its samples are merged into @result. After an error, @result holds whatever was
 * measured until then, which may be nothing.
 */
FALLIBLE profile_measure(struct experiment *experiment, struct profile *earlier,
			 struct profile *result);
