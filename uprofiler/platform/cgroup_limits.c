#include "platform/cgroup_limits.h"

#include <math.h>
#include <sys/param.h>

#include "util/file.h"
#include "util/string_list.h"
#include "util/text.h"

/* Whether the comma-separated @list has @item. */
static bool has_item(const char *list, const char *item)
{
	AUTO_FREE char *whole = xasprintf(",%s,", list);
	AUTO_FREE char *part = xasprintf(",%s,", item);

	return strstr(whole, part);
}

/* Returns the path of the process's group for @controller, for the caller to free, or NULL. */
static char *group_path(const char *process, const char *controller, bool *is_v1)
{
	AUTO_FREE char *text = file_read("%s/cgroup", process);
	const char *unified = NULL;

	/* A line is "ID:CONTROLLERS:PATH", with no controllers in version 2. */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (line && has_item(controllers, controller)) {
			*is_v1 = true;
			return xstrdup(line);
		}
		if (line && !*controllers)
			unified = line;
	}
	*is_v1 = false;
	return unified ? xstrdup(unified) : NULL;
}

/* Decodes the octal escapes of a path in mountinfo, such as \040 for a space. */
static char *unescape(char *path)
{
	for (char *at = path; (at = strchr(at, '\\')) && strspn(at + 1, "01234567") >= 3; at++) {
		*at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
	return path;
}

/*
 * Returns the folders of the process's group for @controller and of its ancestors, as far as they
 * are mounted. A container may have only its own group mounted.
 */
static string_list group_folders(const char *process, const char *controller, bool *is_v1)
{
	AUTO_FREE char *path = group_path(process, controller, is_v1);
	AUTO_FREE char *mounts = path ? file_read("%s/mountinfo", process) : NULL;
	const char *type = *is_v1 ? " - cgroup " : " - cgroup2 ";
	string_list folders = { 0 };

	/* A line is "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS". */
	for (char *rest = mounts, *line; !folders.count && (line = strsep(&rest, "\n"));) {
		char *fields[5];

		if (!strstr(line, type) ||
		    (*is_v1 && !has_item(strrchr(line, ' ') + 1, controller)))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&line, " ");
		if (!line)
			continue;

		const char *root = strcmp(fields[3], "/") ? unescape(fields[3]) : "";
		const char *mount_point = unescape(fields[4]);

		if (!text_starts_with(path, root) || text_starts_with(path + strlen(root), "/.."))
			continue;
		for (const char *below = path + strlen(root), *end = below; *end == '/' || !*end;
		     end += 1 + strcspn(end + 1, "/")) {
			string_list_addf(&folders, "%s%.*s", mount_point, (int)(end - below),
					 below);
			if (!*end || !end[1])
				break;
		}
	}
	return folders;
}

/* Returns the value of @key in @text, which consists of "key value" lines, or 0. */
static uint64_t stat_value(const char *text, const char *key)
{
	AUTO_FREE char *lines = xasprintf("\n%s", text ?: "");
	AUTO_FREE char *start = xasprintf("\n%s ", key);
	const char *at = strstr(lines, start);

	return at ? strtoull(at + strlen(start), NULL, 10) : 0;
}

struct cgroup_memory cgroup_memory(const char *process)
{
	struct cgroup_memory memory = { UINT64_MAX, UINT64_MAX };
	bool is_v1;
	CLEANUP(string_list_deinit) string_list folders = group_folders(process, "memory", &is_v1);

	vec_each(folder, &folders) {
		long limit = file_read_number(-1, "%s/memory.%s", *folder,
					      is_v1 ? "limit_in_bytes" : "max");

		/* No limit reads as "max" in version 2, and as nearly 2^63 in version 1. */
		if (limit <= 0 || limit > 1L << 62)
			continue;

		AUTO_FREE char *stat = file_read("%s/memory.stat", *folder);
		uint64_t used = file_read_number(0, "%s/memory.%s", *folder,
						 is_v1 ? "usage_in_bytes" : "current");
		uint64_t cache = stat_value(stat, is_v1 ? "total_active_file" : "active_file") +
				 stat_value(stat, is_v1 ? "total_inactive_file" : "inactive_file");

		used = MIN(used - MIN(used, cache), (uint64_t)limit);
		memory.limit_bytes = MIN(memory.limit_bytes, (uint64_t)limit);
		memory.available_bytes = MIN(memory.available_bytes, limit - used);
	}
	return memory;
}

/* Returns the group's CPU quota in cores, or a number that is not positive if it has none. */
static double quota_cores(const char *folder, bool is_v1)
{
	if (is_v1)
		return (double)file_read_number(-1, "%s/cpu.cfs_quota_us", folder) /
		       (double)file_read_number(1, "%s/cpu.cfs_period_us", folder);

	/* This is "QUOTA PERIOD", or "max PERIOD". */
	AUTO_FREE char *text = file_read("%s/cpu.max", folder);
	char *period;
	double quota = strtod(text ?: "", &period);

	return quota > 0 ? quota / strtod(period, NULL) : 0;
}

double cgroup_throttling_quota(const char *process)
{
	double lowest = INFINITY;
	bool is_v1;
	CLEANUP(string_list_deinit) string_list folders = group_folders(process, "cpu", &is_v1);

	vec_each(folder, &folders) {
		AUTO_FREE char *stat = file_read("%s/cpu.stat", *folder);
		double cores = quota_cores(*folder, is_v1);

		if (cores > 0 && stat_value(stat, "nr_throttled"))
			lowest = fmin(lowest, cores);
	}
	return lowest;
}
