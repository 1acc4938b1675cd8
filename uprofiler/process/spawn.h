/*
 * Starts every program that bbprof runs, with only the user's privileges. The new process waits
 * before exec, so that the caller can first trace it or open counters on it.
 */
#pragma once

#include <linux/filter.h>
#include <sched.h>

#include "process/program.h"

struct spawn_spec {
	int fds[3]; /* the new process's standard streams */
	const cpu_set_t *cpus; /* its affinity, or NULL to inherit the caller's */
	bool own_group; /* start a new process group, which Ctrl-C does not reach */
	bool fixed_addresses; /* turn off address randomization */
	bool small_pages; /* turn off transparent huge pages */
	/* The program takes over the calling process, and the caller goes on in a new one. */
	bool replaces_caller;
	struct sock_fprog filter; /* a seccomp filter to install, or zeroes */
};

/* A zeroed struct means that there is no process. */
struct spawn {
	pid_t pid;
	int socket; /* connected to the new process until it has called exec */
	const char *path;
};

/* Creates the process, which then waits before exec. Call spawn_deinit() even after a failure. */
FALLIBLE spawn_init(struct spawn *spawn, const struct program *program,
		    const struct spawn_spec *spec);
/* Lets the process call exec. */
void spawn_release(const struct spawn *spawn);
/* Waits until the process has called exec, and fails if exec did. */
FALLIBLE spawn_check(const struct spawn *spawn);
/* Closes the socket, so a process that was never released exits. The caller must reap it anyway. */
void spawn_deinit(struct spawn *spawn);

/* Executes @program in this process, without a tracer. Returns only on failure. */
FALLIBLE spawn_replace_self(const struct program *program);

/* Returns whether a program with fixed_addresses does get the same ones every time here. */
bool spawn_can_disable_aslr(void);
