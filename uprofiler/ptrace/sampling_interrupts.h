/* Runs a thread in bbprof that stops the target at random moments, from another core if it can. */
#pragma once

#include <pthread.h>

#include "ptrace/event_loop.h"
#include "stats/random.h"

/* A zeroed struct means that there is no thread. */
struct interrupt_thread {
	pid_t pid;
	int cpu; /* the helper core, or CPU_ANY if the thread shares the target's core */
	uint64_t mean_ns;
	struct random random;
	pthread_t thread;
	bool armed; /* another stop has been requested */
	bool should_exit;
};

/* Starts the thread. It stops the target once, after a random time with a mean of @mean_ns. */
FALLIBLE interrupt_thread_init(struct interrupt_thread *interrupter, const struct tracee *tracee,
			       double mean_ns);
/* Requests one more stop, after another random time. */
void interrupt_thread_rearm(struct interrupt_thread *interrupter);
void interrupt_thread_deinit(struct interrupt_thread *interrupter);

/* Returns whether the signal of @event is this thread's SIGSTOP, which must not be delivered. */
bool interrupt_thread_sent(const struct event *event);
