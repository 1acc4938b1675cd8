/* Throttles a core from user space: a thread of the highest real-time priority spins on it. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "platform/cpus.h"

struct cpu_throttle {
	pthread_t thread;
	int cpu;
	bool yields; /* it keeps to a struct spin_limit */
	_Atomic pid_t tid;
	sem_t wakeup; /* posted when the thread is to spin or to exit */
	atomic_bool throttled, exiting;
};

FALLIBLE cpu_throttle_new(int cpu, bool yields, struct cpu_throttle **throttle);
void cpu_throttle_set(struct cpu_throttle *throttle, bool throttled);
void cpu_throttle_free(struct cpu_throttle *throttle);
