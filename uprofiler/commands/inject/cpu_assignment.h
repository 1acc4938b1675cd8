/* Which cores the task, the injectors and a background command get. */
#pragma once

#include "commands/inject/config.h"

/* All zeroes until cpu_assignment_init(). */
struct cpu_assignment {
	struct cpus cpus; /* its target is the task's core */
	cpu_set_t task, injectors, background;
	cpu_list list; /* of the injectors */
};

/* @devices is CORES_DEVICES. */
FALLIBLE cpu_assignment_init(struct cpu_assignment *assignment, const struct inject_config *config,
			     const char *devices);
void cpu_assignment_deinit(struct cpu_assignment *assignment);
