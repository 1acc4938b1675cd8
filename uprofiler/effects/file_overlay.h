/*
 * One run's changes to the file system, kept in a temporary folder that is removed with the run.
 * It is a table from absolute paths to the files that stand in for them, and needs no privileges.
 */
#pragma once

#include <sys/queue.h>
#include <sys/stat.h>

#include "util/vec.h"

/* A zeroed overlay is empty. */
struct overlay {
	const struct overlay *lower; /* the changes that the run started with, or NULL */
	char *folder; /* NULL until a file is needed */
	void *entries; /* a tsearch() tree of struct overlay_entry, by path */
	VEC(char *) paths; /* paths.at[N] is the path that the file FOLDER/N stands for */
	LIST_ENTRY(overlay) link;
};

/* Where a path leads, as the run sees it. */
struct resolved_path {
	char *path; /* absolute, without symbolic links */
	char *file; /* the real file behind the path, or NULL if there is none */
	struct stat info; /* the status of @file */
	int error; /* an errno if the lookup failed for more than a missing last component */
	bool redirected; /* the kernel would find something else under the path that was given */
	bool nameless; /* a pipe or a deleted file, reached through /proc/PID/fd */
};

void overlay_deinit(struct overlay *overlay);
bool overlay_is_empty(const struct overlay *overlay);

/* Resolves @name as thread @tid would, from its descriptor @directory or AT_FDCWD. */
struct resolved_path overlay_resolve(const struct overlay *overlay, pid_t tid, int directory,
				     const char *name, bool follow);
void resolved_path_deinit(struct resolved_path *resolved);

/* Whether the real path @file is one of this overlay's own files, which the run may change. */
bool overlay_owns(const struct overlay *overlay, const char *file);
/* Whether the real directory @directory holds a file that the run has not removed. */
bool overlay_has_real_entries(const struct overlay *overlay, const struct resolved_path *directory);
/* Makes the real path @file stand for @path. A NULL @file marks @path as removed. */
void overlay_set(struct overlay *overlay, const char *path, const char *file);
/* Returns a new real path that stands for @path, or NULL with errno set. It creates no file. */
const char *overlay_add(struct overlay *overlay, const char *path);
/*
 * Returns the overlay's writable copy of @old, making it if necessary, or NULL with errno set.
 * @flags are those that the run will open it with, and decide whether the contents are copied.
 */
const char *overlay_copy_up(struct overlay *overlay, const struct resolved_path *old, int flags);

/*
 * Translates a real path, as /proc shows it, to the path that the run knows the file by, which is
 * the same in every run.
 */
char *overlay_path_in_run(const char *file);
/* Translates a path in the run to the real path, using the newest overlay. */
const char *overlay_real_file(const char *path);
