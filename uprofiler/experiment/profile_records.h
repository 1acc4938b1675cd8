/* From a finished search to a profile's records of pages. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"
#include "search/search.h"

/* @earlier is a profile to add to, or NULL, and is emptied. */
void records_make(const struct rig *rig, const struct sampler *sampler, const struct search *search,
		  struct profile *earlier, struct profile *result);
