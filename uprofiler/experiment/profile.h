/* How much each page matters: the change in runtime when it alone loses, or keeps, the cache. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/*
 * Measures with a rig whose session has started. The samples of @earlier, which may be NULL, are
 * taken over. After an error @result holds what was measured, and no back end if that is nothing.
 */
FALLIBLE profile_measure(struct experiment *experiment, struct profile *earlier,
			 struct profile *result);
