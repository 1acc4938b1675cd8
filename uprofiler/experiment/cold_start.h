/* Measures what it costs a call to start cold, and records that in a profile. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/profile_result.h"

/*
 * Measures the @count @pages of the footprint by object, and fills in result->cold and
 * result->objects. It uses a third of a time limit, and leaves the experiment's back end as it was.
 * Adds the number of its trials to *@trials. After an error, @result is a cold profile of what was
 * measured, unless it @has_earlier samples that such a profile must not replace.
 */
FALLIBLE cold_start_add_objects(struct experiment *experiment, const uint32_t *pages, size_t count,
				bool has_earlier, struct profile *result, uint64_t *trials);
/*
 * Fills in result->objects with the time that each adds because @disturbance has evicted it before
 * the call. It switches the experiment to the cold back end.
 */
FALLIBLE cold_start_by_disturbance(struct experiment *experiment,
				   const struct disturbance *disturbance, struct profile *result);
/* Measures a whole profile of those pages with the experiment's own back end, which evicts once. */
FALLIBLE cold_start_profile(struct experiment *experiment, const uint32_t *pages, size_t count,
			    struct profile *result);
