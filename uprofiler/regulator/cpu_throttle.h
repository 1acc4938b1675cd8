/* Throttles a core from user space: a thread of the highest real-time priority spins on it. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "platform/cpus.h"

struct holder {
	pthread_t thread;
	int cpu;
	_Atomic pid_t tid;
	sem_t call;
	atomic_bool holding, ending;
};

FALLIBLE holder_new(int cpu, struct holder **holder);
void holder_set(struct holder *holder, bool holding);
void holder_free(struct holder *holder);
