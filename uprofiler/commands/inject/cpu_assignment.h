/* Assigns cores to the critical task, the injectors and the background command. */
#pragma once

#include "commands/inject/config.h"

/* All zeroes until cpu_assignment_init(). */
struct cpu_assignment {
	struct cpus cpus; /* cpus.target is the task's core */
	cpu_set_t task, injectors, background;
	cpu_list list; /* the injectors' cores as a list */
};

FALLIBLE cpu_assignment_init(struct cpu_assignment *assignment, const struct inject_config *config);
void cpu_assignment_deinit(struct cpu_assignment *assignment);
