/*
 * Stops and resumes a program with all its threads and children. It uses ptrace, and no SIGSTOP:
 * the program's parent sees nothing, and the kernel lets all go when the tracing thread ends.
 */
#pragma once

#include "ptrace/event.h"
#include "regulator/overrun_timer.h"

struct ptrace_throttle {
	struct tracee tracee;
	VEC(struct overrun_timer) timers;
	bool holding;
	bool settled; /* at the last ptrace_throttle_stop(), all that were asked had stopped */
	bool tripped; /* a fuse has stopped a thread, which waits for a hold or a release */
	bool ended; /* the first process */
	int exit_status; /* of that process, as a shell gives it */
	struct sandbox *sandbox; /* or NULL */
	char *effect; /* before which the program was killed, or NULL */
};

/* A program that bbprof owns dies with the tracing thread. A borrowed one runs on. */
FALLIBLE ptrace_throttle_init(struct ptrace_throttle *ptrace_throttle, pid_t pid,
			      enum ownership ownership, struct sandbox *sandbox);
/*
 * Does not wait. A signal or a new thread of the program waits for the next call. Returns whether
 * there may be more to do.
 */
bool ptrace_throttle_serve(struct ptrace_throttle *ptrace_throttle);
/* Fails if the program was about to have an effect that its sandbox forbids. */
FALLIBLE ptrace_throttle_check(const struct ptrace_throttle *ptrace_throttle);
/* Stops the threads that are running, and from the third call on also those that sleep. */
void ptrace_throttle_stop(struct ptrace_throttle *ptrace_throttle);
void ptrace_throttle_resume(struct ptrace_throttle *ptrace_throttle);
/* To each process. */
void ptrace_throttle_signal(const struct ptrace_throttle *ptrace_throttle, int signal);
/* Returns when all have ended. */
void ptrace_throttle_kill(struct ptrace_throttle *ptrace_throttle);
/* Kills an owned program, and detaches from a borrowed one. */
void ptrace_throttle_deinit(struct ptrace_throttle *ptrace_throttle);
