/* Finds a control group of version 1 or 2, and lists its threads. It changes nothing in a group. */
#pragma once

#include "util/error.h"
#include "util/proc.h"

/*
 * Sets @folder to the folder of the group @name, for the caller to free. The name is that folder, a
 * line of /proc/PID/cgroup, or a path as systemctl prints it.
 */
FALLIBLE cgroup_find(const char *name, char **folder);
/* Returns whether @folder is the root of its hierarchy, and not only that of a cgroup namespace. */
bool cgroup_is_root(const char *folder);
/*
 * Adds the threads of the group and of all groups below it to @threads, and sorts that list.
 * Returns false with errno set if the group itself cannot be read, as when it has been removed.
 */
bool cgroup_read_threads(const char *folder, thread_list *threads);
/* Returns whether the sorted list @threads has @tid. */
bool cgroup_threads_contain(const thread_list *threads, pid_t tid);
