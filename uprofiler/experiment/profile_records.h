/* From a finished search to a profile's records of pages. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"
#include "search/search.h"

/* @earlier is a profile to add to, or NULL, and is emptied. */
void profile_make_records(const struct experiment *experiment, const struct sampler *sampler,
			  const struct search *search, struct profile *earlier,
			  struct profile *result);
