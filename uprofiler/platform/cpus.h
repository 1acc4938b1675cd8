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
	/* Cores that the target's threads may use, or empty; set by the caller. */
	cpu_set_t threads;
	int target;
	int helper; /* the core for work beside the target, or CPU_ANY if there is no second core */
};

/*
 * Sets the target's and the helper's core. Either may be an isolated core, or CPU_ANY to have the
 * best one chosen.
 */
FALLIBLE cpus_choose(struct cpus *cpus, int target, int helper);
/*
 * Lists the usable cores other than the target's, best for a helper first, and among those the
 * fastest first. Returns how many.
 */
int cpus_others(const struct cpus *cpus, int others[CPU_SETSIZE]);
/* Whether two hardware threads share a core, and so its first cache. */
bool cpus_are_siblings(int a, int b);
bool cpus_pin(pid_t tid, int cpu);
/* Pins the calling thread to @cpu. */
FALLIBLE cpus_move_to(int cpu);
/*
 * Starts a thread on @cpu. It takes no signals, and is never real-time, which would starve the
 * core.
 */
FALLIBLE cpus_start_thread(pthread_t *thread, int cpu, void *(*work)(void *), void *context);
/* Fails unless this process may run on @cpu, which may be an isolated core. */
FALLIBLE cpus_check_usable(const struct cpus *cpus, int cpu);
FALLIBLE cpus_check_set(const struct cpus *cpus, const cpu_set_t *set);
/*
 * Returns the error for a lack of cores: "@who need @wanted cores @place, and there are @count".
 * @who is a plural such as "the stressors".
 */
NEVER_NULL FALLIBLE cpus_too_few(const char *who, size_t wanted, const char *place, size_t count);

/* Returns the cores that the sysfs file at @path lists, or none if it cannot be read. */
cpu_set_t cpus_read(const char *path);
/* Returns the cores that are online, whether or not this process may use them. */
cpu_set_t cpus_online(void);
/* Returns the last of the fastest cores in @set, or CPU_ANY if it is empty. */
int cpus_fastest(const cpu_set_t *set);
/* Returns the cores of @set in ascending order, for the caller to free. */
cpu_list cpus_list(const cpu_set_t *set);
#define CPUS_HELP "a core below 1024, or a list such as 0-3,8"
bool cpus_parse_one(const char *text, int *cpu);
bool cpus_parse(const char *text, cpu_set_t *set);
/* Gives @thread SCHED_FIFO, which its children do not inherit. Returns whether that is allowed. */
bool cpus_make_realtime(pthread_t thread, int priority);
