/*
 * Stops a traced thread each time it has run for a short interval, by a perf timer on its own core.
 * This limits the overshoot when the regulator is late, as when the host of a virtual machine
 * deschedules the regulator's core.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* To initialize it, set tid and leave the rest zero. */
struct overrun_timer {
	pid_t tid;
	bool open_tried; /* fd holds the result of opening the timer */
	int fd;
	unsigned int expiries_left; /* 0 while disarmed */
};

/*
 * Arms the timer of a stopped thread. Does nothing if perf events are not allowed, and disarms it
 * if the thread blocks the timer's signal.
 */
void overrun_timer_arm(struct overrun_timer *timer);
/*
 * Returns whether @signal, at which the thread has stopped, came from this timer. The timer disarms
 * itself after a fixed number of expiries.
 */
bool overrun_timer_has_fired(struct overrun_timer *timer, int signal);
void overrun_timer_deinit(struct overrun_timer *timer);
