/* Which cores an experiment runs on. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"
#include "util/vec.h"

#define CPU_ANY (-1)

typedef VEC(int) cpu_list;

struct cpus {
	cpu_set_t inherited;
	cpu_set_t threads; /* set by the caller: where the target's threads may spread, or empty */
	int target;
	int helper; /* for work beside the target, or CPU_ANY if there is no second core */
};

/* Takes the given cores, which may be isolated ones, and chooses those given as CPU_ANY. */
FALLIBLE cpus_choose(struct cpus *cpus, int target, int helper);
/* The other usable cores, best first for work beside the target. Returns how many. */
int cpus_others(const struct cpus *cpus, int others[CPU_SETSIZE]);
/* Whether two hardware threads share a core, and so its first cache. */
bool cpus_are_siblings(int a, int b);
bool cpus_pin(pid_t tid, int cpu);
/* The calling thread. */
FALLIBLE cpus_move_to(int cpu);
/* A thread on @cpu. It takes no signals, and is never real-time, which would starve the core. */
FALLIBLE cpus_start_thread(pthread_t *thread, int cpu, void *(*work)(void *), void *context);
/* Fails unless this process may run on @cpu, which may be an isolated core. */
FALLIBLE cpus_check_usable(const struct cpus *cpus, int cpu);
FALLIBLE cpus_check_set(const struct cpus *cpus, const cpu_set_t *set);
/* For @who, such as "the stressors", that need more cores at some @place than there are. */
NEVER_NULL FALLIBLE cpus_too_few(const char *who, size_t wanted, const char *place, size_t count);

/* In rising order, for the caller to free. */
cpu_list cpus_list(const cpu_set_t *set);
#define CPUS_HELP "a core below 1024, or a list such as 0-3,8"
bool cpus_parse_one(const char *text, int *cpu);
bool cpus_parse(const char *text, cpu_set_t *set);
/* Returns whether SCHED_FIFO is allowed. What the thread starts does not inherit it. */
bool cpus_make_realtime(pthread_t thread, int priority);
