/*
 * Stops a traced thread after each short stretch of its own running, by a timer on its own core.
 * So a regulator that is late, as when a virtual machine loses a core, lets little more through.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* With only its thread set, it has never been armed. */
struct fuse {
	pid_t tid;
	bool tried;
	int fd;
	unsigned int trips_left;
};

/* Does nothing where perf events are not allowed. */
void fuse_arm(struct fuse *fuse);
/* Whether the @signal that the thread has stopped for is the fuse's. After several, it disarms
 * itself. */
bool fuse_has_tripped(struct fuse *fuse, int signal);
void fuse_deinit(struct fuse *fuse);
