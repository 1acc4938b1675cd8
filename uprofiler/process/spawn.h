/*
 * Starts every program that bbprof runs, with only the user's privileges. The new process waits
 * before exec, so that the caller can first trace it or open counters on it.
 */
#pragma once

#include <linux/filter.h>
#include <sched.h>

#include "process/program.h"

struct spawn_spec {
	int fds[3]; /* its standard streams */
	const cpu_set_t *cpus; /* or NULL for the caller's */
	bool own_group; /* so that Ctrl-C does not reach it */
	bool fixed_layout; /* without address randomization and transparent huge pages */
	/* The program takes over the calling process, and the caller goes on in a new one. */
	bool replaces_caller;
	struct sock_fprog filter; /* for seccomp, or zeroes */
};

/* All zeroes is no process. */
struct spawn {
	pid_t pid;
	int socket; /* to that process, until it has called exec */
	const char *path;
};

/* Call spawn_deinit() even after a failure. */
FALLIBLE spawn_init(struct spawn *spawn, const struct program *program,
		    const struct spawn_spec *spec);
/* Lets the process call exec. */
void spawn_release(const struct spawn *spawn);
/* Waits until it has, and fails if exec did. */
FALLIBLE spawn_check(const struct spawn *spawn);
/* A process that was never released exits. Either way, it is the caller's to reap. */
void spawn_deinit(struct spawn *spawn);

/* Whether this system lets a program with a fixed layout get the same addresses every time. */
bool spawn_can_disable_aslr(void);
