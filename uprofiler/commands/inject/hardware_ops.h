/*
 * Implements inject_ops on the real machine: a task on one core, injectors on others, and an
 * optional background command.
 */
#pragma once

#include "commands/inject/calibration.h"
#include "commands/inject/control_log.h"
#include "commands/inject/critical_task.h"
#include "commands/inject/injectors.h"

/* The window over which the injectors' peak bandwidth is measured. */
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
	bool out_of_time; /* the last error came from the time limit */
};

/* Assigns the cores, checks the task and starts the commands. Call it before creating threads. */
FALLIBLE testbed_init(struct testbed *testbed, const struct inject_config *config,
		      warning_list *warnings);
/*
 * Starts the injectors under @control, and on the first call also the task and the time limit.
 * Under --steer, testbed_steer() starts those two.
 */
FALLIBLE testbed_start(struct testbed *testbed, enum control control);
/* Runs the closed loop until the task ends or the time limit passes. */
FALLIBLE testbed_steer(struct testbed *testbed, const struct calibration *calibration,
		       struct control_log *log);
/* Stops the injectors and the commands, but not the task. */
void testbed_stop(struct testbed *testbed);
void testbed_deinit(struct testbed *testbed);
