/* Which cores the task, the injectors and a background command get. */
#pragma once

#include "commands/inject/config.h"

/* All zeroes until seats_init(). */
struct seats {
	struct cpus cpus; /* its target is the task's core */
	cpu_set_t task, injectors, background;
	cpu_list list; /* of the injectors */
};

/* @devices is CORES_DEVICES. */
FALLIBLE seats_init(struct seats *seats, const struct brief *brief, const char *devices);
void seats_deinit(struct seats *seats);
