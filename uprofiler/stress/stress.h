/* Threads that load the memory system from other cores, and sleep in between. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "platform/cpus.h"
#include "stress/access_ops.h"

/* As given by OP[:SIZE][xCORES]. What is left out is 0. */
struct stress_spec {
	enum kprofiler_op op;
	uint64_t bytes; /* for each core */
	uint64_t cores;
};

#define STRESS_HELP "OP:SIZE and perhaps xCORES, as in write:420Kx3; OP is " ACCESS_OPS_HELP

bool stress_parse(const char *text, struct stress_spec *spec);

/* Stressor i goes through @bytes at @start + i * @stride_bytes. */
struct stress_span {
	char *start;
	uint64_t bytes, stride_bytes;
};

struct stress_load {
	enum kprofiler_op op;
	struct stress_span spans[2];
	bool random;
	uint32_t
		accesses; /* between two runs of idle instructions, or 0 if it is never throttled */
};

#define STRESS_NO_LIMIT UINT64_MAX

/* The two sides write to different cache lines. */
struct stressor {
	_Alignas(128) _Atomic uint64_t lines; /* ever */
	_Atomic uint64_t waited_ns, waits; /* at the limit */
	atomic_bool waiting;
	_Atomic double seen_idles;
	double owed_idles; /* the fraction that the last step could not do */
	_Alignas(128) _Atomic uint64_t limit_lines; /* where it waits */
	_Atomic double idles;
	struct stress *stress;
	pthread_t thread;
	int cpu;
	pid_t tid; /* once it has been started */
};

/* All zeroes is no stressors. */
struct stress {
	struct stressor *stressors;
	size_t count;
	enum kprofiler_vectors vectors;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct stress_load load;
	atomic_bool wanted, idling;
	bool ending;
	size_t busy; /* stressors that have been through the load once, and go on */
};

/* Takes the cores that @spec asks for from those beside the target's, or all of them. */
FALLIBLE stress_init(struct stress *stress, const struct cpus *cpus,
		     const struct stress_spec *spec);
FALLIBLE stress_init_on(struct stress *stress, const cpu_list *cpus);
void stress_deinit(struct stress *stress);

/* Returns when every stressor has been through its memory once. */
void stress_start(struct stress *stress, const struct stress_load *load);
/* Returns when all are asleep. */
void stress_stop(struct stress *stress);
/* The caller sleeps for @ns, and so does each stressor that is not at its limit. */
void stress_idle(struct stress *stress, uint64_t ns);
/* Holds from each one's next step on. With INFINITY they do nothing but idle. */
void stress_throttle(struct stress *stress, double idles);
/* Whether all follow their throttle, and none is still in a step that a new limit forbids. */
bool stress_is_settled(const struct stress *stress);
/* What all have loaded and stored so far. */
uint64_t stress_bytes(const struct stress *stress);
