/* A thread of bbprof's that stops the target at random moments, from another core if it can. */
#pragma once

#include <pthread.h>

#include "ptrace/event.h"
#include "stats/random.h"

/* All zeroes is none. */
struct poker {
	pid_t pid;
	int cpu; /* or CPU_ANY */
	uint64_t mean_ns;
	struct random random;
	pthread_t thread;
	bool wanted, ends;
};

/* The first stop follows when the target has run for about @mean_ns. */
FALLIBLE poker_init(struct poker *poker, const struct tracee *tracee, double mean_ns);
/* Asks for one more. */
void poker_again(struct poker *poker);
void poker_deinit(struct poker *poker);

/* Whether the signal of @event is such a stop, which the target must not get. */
bool poker_sent(const struct event *event);
