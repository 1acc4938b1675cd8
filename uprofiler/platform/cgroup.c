#include "platform/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <mntent.h>

#include "util/file.h"
#include "util/text.h"

#define FIND_HINT                                                                               \
	"\"systemctl show -p ControlGroup UNIT\" and \"cat /proc/PID/cgroup\" print a group's " \
	"path"
#define SYSTEMCTL_PREFIX "ControlGroup="

static bool has_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return !access(path, F_OK);
}

static bool is_group(const char *folder)
{
	return has_file(folder, "cgroup.procs");
}

/*
 * Returns the folder of the group @path in a mounted hierarchy of the file system @type, or NULL.
 * Unless @controller is NULL, the hierarchy must have that mount option.
 */
static char *find_in_mounts(const char *type, const char *controller, const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *found = NULL;

	if (!mounts)
		return NULL;
	for (const struct mntent *mount; !found && (mount = getmntent(mounts));) {
		if (strcmp(mount->mnt_type, type) != 0 ||
		    (controller && !hasmntopt(mount, controller)))
			continue;

		AUTO_FREE char *folder = xasprintf("%s/%s", mount->mnt_dir, path);

		found = is_group(folder) ? realpath(folder, NULL) : NULL;
	}
	endmntent(mounts);
	return found;
}

static char *find_folder(const char *name)
{
	const char *first = name + strspn(name, "0123456789");
	const char *second = first > name && *first == ':' ? strchr(first + 1, ':') : NULL;

	/* A line of /proc/PID/cgroup is "ID:CONTROLLERS:PATH", with no controllers in version 2. */
	if (second) {
		AUTO_FREE char *controller =
			xasprintf("%.*s", (int)strcspn(first + 1, ",:"), first + 1);

		return *controller ? find_in_mounts("cgroup", controller, second + 1) :
				     find_in_mounts("cgroup2", NULL, second + 1);
	}
	if (is_group(name))
		return realpath(name, NULL);
	/* systemd keeps its units in one of the first two. */
	return find_in_mounts("cgroup2", NULL, name)		      ?:
		       find_in_mounts("cgroup", "name=systemd", name) ?:
		       find_in_mounts("cgroup", NULL, name);
}

struct error *cgroup_find(const char *name, char **folder)
{
	if (text_starts_with(name, SYSTEMCTL_PREFIX))
		name += strlen(SYSTEMCTL_PREFIX);
	if (!*name)
		return error_usage("the path of the control group is empty",
				   "systemctl prints none for a unit that is not running");
	*folder = find_folder(name);
	if (!*folder)
		return error_new(STATUS_USAGE, FIND_HINT, "there is no control group \"%s\"", name);
	return NULL;
}

/* Only the root has release_agent in version 1, and only the root lacks cgroup.type in version 2.
 */
bool cgroup_is_root(const char *folder)
{
	return has_file(folder, "cgroup.threads") ? !has_file(folder, "cgroup.type") :
						    has_file(folder, "release_agent");
}

static bool read_tree(const char *folder, thread_list *threads)
{
	AUTO_FREE char *text = file_read("%s/cgroup.threads", folder);

	if (!text && errno == ENOENT)
		text = file_read("%s/tasks", folder);
	if (!text)
		return false;
	for (char *at = text, *end;; at = end) {
		pid_t tid = (pid_t)strtol(at, &end, 10);

		if (end == at)
			break;
		/* Version 2 lists a thread outside of our PID namespace as 0. */
		if (tid > 0)
			vec_push(threads, tid);
	}

	DIR *directory = opendir(folder);

	if (!directory)
		return false;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		AUTO_FREE char *below = xasprintf("%s/%s", folder, entry->d_name);

		/* A group below may be removed at any time. */
		read_tree(below, threads);
	}
	closedir(directory);
	return true;
}

static int compare_tids(const void *a, const void *b)
{
	return ORDER(*(const pid_t *)a, *(const pid_t *)b);
}

bool cgroup_read_threads(const char *folder, thread_list *threads)
{
	if (!read_tree(folder, threads))
		return false;
	vec_sort(threads, compare_tids);
	return true;
}

bool cgroup_threads_contain(const thread_list *threads, pid_t tid)
{
	return threads->count &&
	       bsearch(&tid, threads->at, threads->count, sizeof(tid), compare_tids);
}
