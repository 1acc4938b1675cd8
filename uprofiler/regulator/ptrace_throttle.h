/*
 * Stops and resumes a program with all its threads and children. It uses ptrace, and no SIGSTOP:
 * the program's parent sees nothing, and the kernel lets all go when the tracing thread ends.
 */
#pragma once

#include "ptrace/event.h"
#include "regulator/overrun_timer.h"

struct leash {
	struct tracee tracee;
	VEC(struct fuse) fuses;
	bool holding;
	bool settled; /* at the last leash_hold(), all that were asked had stopped */
	bool tripped; /* a fuse has stopped a thread, which waits for a hold or a release */
	bool ended; /* the first process */
	int exit_status; /* of that process, as a shell gives it */
	struct sandbox *sandbox; /* or NULL */
	char *effect; /* before which the program was killed, or NULL */
};

/* A program that bbprof owns dies with the tracing thread. A borrowed one runs on. */
FALLIBLE leash_init(struct leash *leash, pid_t pid, enum ownership ownership,
		    struct sandbox *sandbox);
/*
 * Does not wait. A signal or a new thread of the program waits for the next call. Returns whether
 * there may be more to do.
 */
bool leash_serve(struct leash *leash);
/* Fails if the program was about to have an effect that its sandbox forbids. */
FALLIBLE leash_check(const struct leash *leash);
/* Stops the threads that are running, and from the third call on also those that sleep. */
void leash_hold(struct leash *leash);
void leash_release(struct leash *leash);
/* To each process. */
void leash_signal(const struct leash *leash, int signal);
/* Returns when all have ended. */
void leash_kill(struct leash *leash);
/* Kills an owned program, and detaches from a borrowed one. */
void leash_deinit(struct leash *leash);
