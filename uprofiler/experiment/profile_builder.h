/* Turns the measurements of a search into the page records of a profile. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"
#include "search/search.h"

/*
 * Fills in the pages, method and warnings of @result. If @earlier is not NULL, its samples are
 * merged in, and some of its records are moved out of it.
 */
void profile_make_records(const struct experiment *experiment, const struct sampler *sampler,
			  const struct search *search, struct profile *earlier,
			  struct profile *result);
