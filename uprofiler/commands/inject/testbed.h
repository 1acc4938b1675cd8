/* The real plant: a task on one core, injectors on others, and perhaps a command behind both. */
#pragma once

#include "commands/inject/calibration.h"
#include "commands/inject/control_log.h"
#include "commands/inject/critical_task.h"
#include "commands/inject/injectors.h"

#define TESTBED_WINDOW_NS (20 * NS_PER_US)

/* All zeroes until testbed_init(). */
struct testbed {
	const struct inject_config *config;
	struct inject_ops ops;
	struct cpu_assignment assignment;
	struct supervised_command background;
	struct injectors injectors;
	struct critical_task task;
	uint64_t deadline_ns; /* or 0 */
	bool out_of_time; /* which is what the last error meant */
};

/* Checks the request and starts the commands. The caller has no other threads. */
FALLIBLE testbed_init(struct testbed *testbed, const struct inject_config *config,
		      warning_list *warnings);
/* The time limit counts from the first time that this has returned. */
FALLIBLE testbed_start(struct testbed *testbed, enum control control);
/* Runs the closed loop until the task ends, or the time. */
FALLIBLE testbed_steer(struct testbed *testbed, const struct calibration *calibration,
		       struct control_log *log);
/* Ends all but the task. */
void testbed_stop(struct testbed *testbed);
void testbed_deinit(struct testbed *testbed);
