/* Stressors: threads that load the memory system from other cores, and sleep while stopped. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "platform/cpus.h"
#include "stress/access_ops.h"

/* The parsed form of OP[:SIZE][xCORES]. Omitted parts are 0. */
struct stress_spec {
	enum kprofiler_op op;
	uint64_t bytes; /* buffer size for each core */
	uint64_t cores;
};

#define STRESS_HELP "OP:SIZE and perhaps xCORES, as in write:420Kx3; OP is " ACCESS_OPS_HELP

bool stress_parse(const char *text, struct stress_spec *spec);

/* Stressor i accesses @bytes at @start + i * @stride_bytes. */
struct stress_span {
	char *start;
	uint64_t bytes, stride_bytes;
};

struct stress_load {
	enum kprofiler_op op;
	struct stress_span spans[2];
	bool random;
	uint32_t accesses; /* accesses between two bursts of idle instructions; 0 if unthrottled */
};

#define STRESS_NO_LIMIT UINT64_MAX

/*
 * One stressor thread. The thread writes the first group of members, and the controlling thread
 * writes the second, so the groups are in different cache lines.
 */
struct stressor {
	_Alignas(128) _Atomic uint64_t lines; /* total cache lines accessed */
	_Atomic uint64_t waited_ns, waits; /* total time and number of waits at limit_lines */
	atomic_bool waiting;
	_Atomic double seen_idles; /* value of idles that the last step used */
	double idles_remainder; /* fraction of an idle instruction carried to the next step */
	_Alignas(128) _Atomic uint64_t limit_lines; /* the thread waits when lines reaches this */
	_Atomic double idles; /* set by stress_throttle() */
	struct stress *stress;
	pthread_t thread;
	pid_t tid; /* valid after the first stress_start() */
};

/* A zeroed struct is a valid set without stressors. */
struct stress {
	struct stressor *stressors;
	size_t count;
	enum kprofiler_vectors vectors;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct stress_load load;
	atomic_bool running; /* set between stress_start() and stress_stop() */
	atomic_bool idling; /* set during stress_idle() */
	bool exiting;
	size_t busy; /* running stressors that have finished their first iteration */
};

/*
 * Creates stopped stressors on as many cores as @spec asks for, or on all, leaving out the target's
 * core.
 */
FALLIBLE stress_init(struct stress *stress, const struct cpus *cpus,
		     const struct stress_spec *spec);
/* Creates a stopped stressor on each of @cpus. */
FALLIBLE stress_init_on(struct stress *stress, const cpu_list *cpus);
void stress_deinit(struct stress *stress);

/* Starts @load, and waits until every stressor has been through its memory once. */
void stress_start(struct stress *stress, const struct stress_load *load);
/* Stops the stressors, and waits until all of them have stopped. */
void stress_stop(struct stress *stress);
/* Sleeps for @ns, and puts each stressor to sleep too, unless it is waiting at its limit. */
void stress_idle(struct stress *stress, uint64_t ns);
/*
 * Makes each stressor run @idles idle instructions per load.accesses accesses, from its next step
 * on. With INFINITY the stressors only idle.
 */
void stress_throttle(struct stress *stress, double idles);
/*
 * Returns whether every stressor has picked up its throttle, and none is still in a step that
 * exceeds a new limit_lines.
 */
bool stress_is_settled(const struct stress *stress);
/* Returns how many bytes all stressors have loaded and stored so far. */
uint64_t stress_bytes(const struct stress *stress);
