/* The work that disturbs the call: stressors, the user's own neighbor command, or both. */
#pragma once

#include "backend/backend.h"
#include "regulator/supervised_command.h"
#include "stress/stress.h"

#define NEIGHBOR_ENDED_HINT "give the neighbor more work, since it runs only once"

struct interference_spec {
	bool has_stressors;
	struct stress_spec stress;
	const char *neighbor; /* a shell command, or NULL */
	bool shares_core; /* it runs on the target's core, between the calls */
};

/* All zeroes until interference_init(). */
struct interference {
	struct interference_spec spec;
	struct stress stress;
	struct supervised_command neighbor;
	cpu_set_t neighbor_cpus;
	struct stress_load load;
	struct disturbance disturbance;
	bool is_running, neighbor_has_started, neighbor_has_ended;
};

static inline bool interference_is_wanted(const struct interference_spec *spec)
{
	return spec->has_stressors || spec->neighbor;
}

/* Prepares it for the cores of @target. The neighbor starts only with the first trial. */
FALLIBLE interference_init(struct interference *interference, const struct interference_spec *spec,
			   const struct target *target);
void interference_deinit(struct interference *interference);
/*
 * Returns the disturbance for a trial in which the stressors access @load. If the neighbor has come
 * to its end, the trial fails with CAUSE_TIME_LIMIT.
 */
const struct disturbance *interference_for_trial(struct interference *interference,
						 struct stress_load load);
