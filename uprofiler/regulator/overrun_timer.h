/*
 * Stops a traced thread after each short stretch of its own running, by a timer on its own core.
 * So a regulator that is late, as when a virtual machine loses a core, lets little more through.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* With only its thread set, it has never been armed. */
struct overrun_timer {
	pid_t tid;
	bool tried;
	int fd;
	unsigned int trips_left;
};

/* Does nothing where perf events are not allowed. */
void overrun_timer_arm(struct overrun_timer *timer);
/* Whether the @signal that the thread has stopped for is the fuse's. After several, it disarms
 * itself. */
bool overrun_timer_has_fired(struct overrun_timer *timer, int signal);
void overrun_timer_deinit(struct overrun_timer *timer);
