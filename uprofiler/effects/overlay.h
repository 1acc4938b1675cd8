/*
 * One run's changes to the file system, kept in a temporary folder that is removed with the run.
 * It is a table from absolute paths to the files that stand in for them, and needs no privileges.
 */
#pragma once

#include <sys/queue.h>
#include <sys/stat.h>

#include "util/vec.h"

/* All zeroes is an empty one. */
struct overlay {
	const struct overlay *lower; /* the changes that the run started with, or NULL */
	char *folder; /* NULL until a file is needed */
	void *entries; /* a tree of tsearch() */
	VEC(char *) paths; /* what each numbered file in the folder stands for */
	LIST_ENTRY(overlay) link;
};

/* Where a path leads, as the run sees it. */
struct resolved_path {
	char *path; /* absolute, without symbolic links */
	char *file; /* the real name of what is there, or NULL if nothing is */
	struct stat info; /* of that file */
	int error; /* an errno if not even the directory exists */
	bool redirected; /* the kernel would find something else under the path that was given */
	bool nameless; /* a pipe or a deleted file, reached through /proc/PID/fd */
};

void overlay_deinit(struct overlay *overlay);
bool overlay_is_empty(const struct overlay *overlay);

/* Resolves @name as thread @tid would, from its descriptor @directory or AT_FDCWD. */
struct resolved_path overlay_resolve(const struct overlay *overlay, pid_t tid, int directory,
				     const char *name, bool follow);
void resolved_path_deinit(struct resolved_path *resolved);

/* Whether the run may change @file, which is a real name. */
bool overlay_owns(const struct overlay *overlay, const char *file);
/* Makes @file stand for @path. With NULL, there is nothing at @path any more. */
void overlay_set(struct overlay *overlay, const char *path, const char *file);
/*
 * These two return a name that now stands for the path, or NULL with errno set. The first has not
 * been created yet. The second is a file that the run may change, and is to open with @flags.
 */
const char *overlay_add(struct overlay *overlay, const char *path);
const char *overlay_copy_up(struct overlay *overlay, const struct resolved_path *old, int flags);

/* For a name from /proc: the path that it has in the run, which is the same in every run. */
char *overlay_path_in_run(const char *file);
/* The other way, in the newest overlay. */
const char *overlay_real_file(const char *path);
