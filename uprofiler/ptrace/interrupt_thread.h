/* A thread of bbprof's that stops the target at random moments, from another core if it can. */
#pragma once

#include <pthread.h>

#include "ptrace/event.h"
#include "stats/random.h"

/* All zeroes is none. */
struct interrupt_thread {
	pid_t pid;
	int cpu; /* or CPU_ANY */
	uint64_t mean_ns;
	struct random random;
	pthread_t thread;
	bool wanted, ends;
};

/* The first stop follows when the target has run for about @mean_ns. */
FALLIBLE interrupt_thread_init(struct interrupt_thread *interrupt_thread,
			       const struct tracee *tracee, double mean_ns);
/* Asks for one more. */
void interrupt_thread_rearm(struct interrupt_thread *interrupt_thread);
void interrupt_thread_deinit(struct interrupt_thread *interrupt_thread);

/* Whether the signal of @event is such a stop, which the target must not get. */
bool interrupt_thread_sent(const struct event *event);
