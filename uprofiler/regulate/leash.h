/*
 * Stops and resumes a program with all its threads and children. It uses ptrace, and no SIGSTOP:
 * the program's parent sees nothing, and the kernel lets all go when the tracing thread ends.
 */
#pragma once

#include <sys/types.h>

#include "effects/sandbox.h"
#include "regulate/fuse.h"
#include "util/error.h"
#include "util/vec.h"

struct leashed {
	pid_t tid;
	enum {
		LEASHED_FREE,
		LEASHED_ASKED,
		LEASHED_HELD
	} state;
	bool paused; /* by job control */
	struct fuse fuse;
};

struct leash {
	pid_t pid;
	VEC(struct leashed) tasks;
	bool holding;
	bool settled; /* at the last leash_hold(), all that were asked had stopped */
	bool tripped; /* a fuse has stopped a thread, which waits for a hold or a release */
	bool ended; /* the first process */
	int wait_status;
	struct sandbox *sandbox; /* or NULL */
	char *effect; /* before which the program was killed, or NULL */
};

/* If it @owns them, the kernel kills all when the tracing thread ends. */
FALLIBLE leash_init(struct leash *leash, pid_t pid, bool owns, struct sandbox *sandbox);
/*
 * Does not wait. A signal or a new thread of the program waits for the next call. Returns whether
 * there may be more to do.
 */
bool leash_serve(struct leash *leash);
/* Fails if the program was about to have an effect that its sandbox forbids. */
FALLIBLE leash_check(const struct leash *leash);
/*
 * Stops the threads that are running, since a stop makes some system calls fail with EINTR.
 * If that has not been enough by the third call, it stops the others too.
 */
void leash_hold(struct leash *leash);
void leash_release(struct leash *leash);
/* To each process. */
void leash_signal(const struct leash *leash, int signal);
/* Returns when all have ended. */
void leash_kill(struct leash *leash);
void leash_deinit(struct leash *leash);
