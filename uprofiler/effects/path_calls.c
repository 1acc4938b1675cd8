/* Decides on system calls that take a path. A change to a real file goes to the overlay instead. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>

#include "effects/decisions.h"
#include "util/text.h"

#define RESOLVED CLEANUP(resolved_path_deinit) struct resolved_path
#define CREAT_FLAGS (O_WRONLY | O_CREAT | O_TRUNC)
#define O_EMPTYPATH_FLAG (1 << 26)

/* A system call with its rule, and the path that it names. */
struct path_call {
	const struct request *request;
	const struct syscall_rule *rule;
	struct overlay *overlay;
	int flags;
	char name[PATH_MAX];
};

/* Reads a path from the target, a page at a time, since the next page need not be mapped. */
static bool read_name(const struct request *request, remote_addr from, char *name)
{
	for (size_t done = 0, bytes; done < PATH_MAX; done += bytes) {
		bytes = MIN(page_floor(from + done) + page_bytes() - (from + done),
			    PATH_MAX - done);
		if (!proc_read_memory(request->tid, from + done, name + done, bytes))
			return false;
		if (memchr(name + done, '\0', bytes))
			return true;
	}
	return false;
}

static int directory_of(const struct path_call *call, int argument)
{
	return call->rule->path & PATH_AT ? (int)call->request->call->args[argument - 1] : AT_FDCWD;
}

static struct resolved_path resolve(const struct path_call *call, bool follow)
{
	return overlay_resolve(call->overlay, call->request->tid,
			       directory_of(call, call->rule->argument), call->name, follow);
}

static struct resolved_path resolve_second(const struct path_call *call)
{
	const struct request *request = call->request;
	char name[PATH_MAX];

	if (!read_name(request, request->call->args[call->rule->second], name))
		return (struct resolved_path){ .error = EFAULT };
	return overlay_resolve(call->overlay, request->tid, directory_of(call, call->rule->second),
			       name, false);
}

static bool follows_symlink(const struct path_call *call)
{
	return !(call->rule->path & PATH_NOFOLLOW) && !(call->flags & AT_SYMLINK_NOFOLLOW);
}

/* Redirects the call to @file. If that is NULL because the overlay failed, the run is stopped. */
static struct decision redirect(const struct path_call *call, const char *file, const char *verb)
{
	if (!file)
		return STOP("%s %s, of which no temporary copy can be made: %s", verb, call->name,
			    strerror(errno));
	return (struct decision){ ACTION_REDIRECT, call->rule->argument, xstrdup(file),
				  .effect = xasprintf("%s %s", verb, call->name) };
}

/* Returns the errno that says why there is no file, or 0 if there is one. */
static int lookup_error(const struct resolved_path *found)
{
	return found->error ?: found->file ? 0 : ENOENT;
}

/* Returns the errno that changing the path's parent directory would give, or 0. */
static int directory_error(const struct resolved_path *found)
{
	if (found->error)
		return found->error;

	AUTO_FREE char *directory =
		xasprintf("%.*s/", (int)(text_basename(found->path) - found->path), found->path);

	/*
	 * A directory that the run has made exists only in the overlay, so access() cannot find it.
	 */
	return access(directory, W_OK) && errno != ENOENT && errno != ENOTDIR ? errno : 0;
}

/* Decides on a call that changes nothing, and redirects it if the overlay covers its path. */
static struct decision decide_read_only(const struct path_call *call,
					const struct resolved_path *found)
{
	if (!found->redirected)
		return ALLOW;
	return lookup_error(found) ? SKIP(-lookup_error(found), "looks for %s", call->name) :
				     redirect(call, found->file, "reads");
}

static bool is_kernel_interface(const struct resolved_path *found)
{
	return !found->nameless &&
	       (text_starts_with(found->path, "/proc/") || text_starts_with(found->path, "/sys/"));
}

static bool is_own_nameless_file(const struct path_call *call, const struct resolved_path *found)
{
	AUTO_FREE char *descriptors = xasprintf("/proc/%d/fd/", call->request->tid);

	return found->nameless && text_starts_with(found->path, descriptors) &&
	       !descriptors_have(&call->request->sandbox->shared, &found->info, -1);
}

/*
 * Decides on opening anything but an ordinary file. Merely opening a device or a named pipe can
 * have an effect, and so can reading some files in /proc and /sys.
 */
static struct decision decide_open_special(const struct path_call *call,
					   const struct resolved_path *found, bool writes)
{
	bool consumes = text_ends_with(found->path, "/kmsg") || strstr(found->path, "/trace_pipe");
	bool names_thread =
		text_ends_with(found->path, "/comm") && text_starts_with(call->name, "/proc/self/");

	if (device_is_stateless(&found->info) || is_own_nameless_file(call, found) ||
	    (is_kernel_interface(found) && (names_thread || (!writes && !consumes))))
		return decide_read_only(call, found);
	if ((call->flags & O_ACCMODE) == O_WRONLY || strcmp(found->path, "/dev/tty") == 0)
		return redirect(call, "/dev/null", "writes to");
	return STOP("opens %s", call->name);
}

static struct decision decide_open(const struct path_call *call)
{
	int flags = call->flags;
	bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
	bool writes = (flags & (O_ACCMODE | O_TRUNC)) && (flags & O_TMPFILE) != O_TMPFILE;
	RESOLVED found = resolve(call, !exclusive && !(flags & O_NOFOLLOW));
	mode_t mode = found.info.st_mode;

	if ((flags & O_PATH) || (lookup_error(&found) && !writes && !(flags & O_CREAT)))
		return decide_read_only(call, &found);
	if (lookup_error(&found)) {
		int error = flags & O_CREAT ? directory_error(&found) : lookup_error(&found);

		return error ? SKIP(-error, "writes to %s", call->name) :
			       redirect(call, overlay_add(call->overlay, found.path), "creates");
	}
	if (exclusive)
		return SKIP(-EEXIST, "creates %s", call->name);
	/* The kernel refuses to write to these. */
	if (S_ISDIR(mode) || S_ISLNK(mode))
		return decide_read_only(call, &found);
	if (!S_ISREG(mode) || found.nameless || is_kernel_interface(&found))
		return decide_open_special(call, &found, writes);
	if (!writes)
		return decide_read_only(call, &found);
	if (access(found.file, W_OK))
		return SKIP(-errno, "writes to %s", call->name);
	return redirect(call, overlay_copy_up(call->overlay, &found, flags), "writes to");
}

static struct decision decide_create(const struct path_call *call)
{
	RESOLVED found = resolve(call, false);
	int error = lookup_error(&found) ? directory_error(&found) : EEXIST;

	return error ? SKIP(-error, "creates %s", call->name) :
		       redirect(call, overlay_add(call->overlay, found.path), "creates");
}

static struct decision decide_remove(const struct path_call *call)
{
	RESOLVED found = resolve(call, false);
	bool wants_directory =
		(call->flags & AT_REMOVEDIR) || strcmp(call->rule->name, "rmdir") == 0;
	int error = lookup_error(&found) ?: directory_error(&found);

	if (!error && wants_directory != S_ISDIR(found.info.st_mode))
		error = wants_directory ? ENOTDIR : EISDIR;
	if (!error && wants_directory && overlay_has_real_entries(call->overlay, &found))
		error = ENOTEMPTY;
	if (!error && overlay_owns(call->overlay, found.file))
		unlink(found.file);
	if (!error)
		overlay_set(call->overlay, found.path, NULL);
	return SKIP(-error, "removes %s", call->name);
}

static struct decision decide_rename(const struct path_call *call)
{
	RESOLVED from = resolve(call, false);
	RESOLVED to = resolve_second(call);
	int error = lookup_error(&from) ?: directory_error(&from) ?: directory_error(&to);

	if (!error && (S_ISDIR(from.info.st_mode) || (call->flags & ~RENAME_NOREPLACE)))
		return STOP("renames the directory %s, or exchanges it with another file",
			    call->name);
	if (!error && to.file)
		error = call->flags ? EEXIST : S_ISDIR(to.info.st_mode) ? EISDIR : 0;
	if (!error) {
		overlay_set(call->overlay, from.path, NULL);
		overlay_set(call->overlay, to.path, from.file);
	}
	return SKIP(-error, "renames %s", call->name);
}

static struct decision decide_link(const struct path_call *call)
{
	RESOLVED from = resolve(call, call->flags & AT_SYMLINK_FOLLOW);
	RESOLVED to = resolve_second(call);
	int error = lookup_error(&from) ?: lookup_error(&to) ? directory_error(&to) : EEXIST;

	if (error)
		return SKIP(-error, "links to %s", call->name);

	const char *old =
		S_ISREG(from.info.st_mode) ? overlay_copy_up(call->overlay, &from, O_RDWR) : NULL;
	const char *new = old ? overlay_add(call->overlay, to.path) : NULL;

	return new && !link(old, new) ? SKIP(0, "links to %s", call->name) :
					STOP("links to %s", call->name);
}

static struct decision decide_truncate(const struct path_call *call)
{
	RESOLVED found = resolve(call, true);
	int error = lookup_error(&found) ?: S_ISREG(found.info.st_mode) ? 0 : EINVAL;

	if (!error && access(found.file, W_OK))
		error = errno;
	return error ? SKIP(-error, "truncates %s", call->name) :
		       redirect(call, overlay_copy_up(call->overlay, &found, O_RDWR), "truncates");
}

static struct decision decide_metadata(const struct path_call *call)
{
	RESOLVED found = resolve(call, follows_symlink(call));

	if (!lookup_error(&found) && overlay_owns(call->overlay, found.file))
		return redirect(call, found.file, "changes");
	return SKIP(-lookup_error(&found), "changes %s", call->name);
}

static struct decision decide_lookup(const struct path_call *call)
{
	RESOLVED found = resolve(call, follows_symlink(call));

	return decide_read_only(call, &found);
}

/*
 * Whether the call only reads an ordinary system file. This fast path covers nearly every open,
 * with one stat() in place of a walk of the path.
 */
static bool only_reads_system_file(const struct path_call *call)
{
	struct stat info;

	if ((call->flags & (O_ACCMODE | O_CREAT | O_TRUNC)) || !overlay_is_empty(call->overlay) ||
	    !(text_starts_with(call->name, "/lib") || text_starts_with(call->name, "/usr/") ||
	      text_starts_with(call->name, "/etc/")))
		return false;
	return stat(call->name, &info) ? errno == ENOENT : S_ISREG(info.st_mode);
}

struct decision decide_path(const struct request *request, const struct syscall_rule *rule)
{
	if (rule->kind == RULE_LOOKUP && overlay_is_empty(&request->sandbox->overlay))
		return ALLOW;

	const uint64_t *args = request->call->args;
	struct path_call call = { request, rule, &request->sandbox->overlay,
				  .flags = rule->flags		   ? (int)args[rule->flags] :
					   rule->kind == RULE_OPEN ? CREAT_FLAGS :
								     0 };

	/* Older kernels lack openat2(), so its callers fall back on openat(). */
	if (rule->kind == RULE_OPENAT2)
		return SKIP(-ENOSYS, "calls openat2()");
	if (args[rule->argument] && !read_name(request, args[rule->argument], call.name))
		return STOP("calls %s() with a path that cannot be read", rule->name);
	/* Older kernels ignore O_EMPTYPATH, so its callers fall back on /proc/self/fd. */
	if (!call.name[0] && rule->kind == RULE_OPEN && (call.flags & O_EMPTYPATH_FLAG))
		return SKIP(-ENOENT, "opens a descriptor's file again");
	/* With an empty path, the call acts on its descriptor argument, or fails. */
	if (!call.name[0] && rule->kind == RULE_PATH_METADATA && (rule->path & PATH_AT))
		return decide_file_metadata(request, directory_of(&call, rule->argument));
	if (!call.name[0])
		return rule->kind == RULE_LINK ? STOP("creates a link to an open file") : ALLOW;

	switch (rule->kind) {
	case RULE_OPEN:
		return only_reads_system_file(&call) ||
				       strcmp(call.name, request->sandbox->own_file ?: "") == 0 ?
			       ALLOW :
			       decide_open(&call);
	case RULE_CREATE:
		return decide_create(&call);
	case RULE_REMOVE:
		return decide_remove(&call);
	case RULE_RENAME:
		return decide_rename(&call);
	case RULE_LINK:
		return decide_link(&call);
	case RULE_TRUNCATE:
		return decide_truncate(&call);
	case RULE_PATH_METADATA:
		return decide_metadata(&call);
	default:
		return decide_lookup(&call);
	}
}
