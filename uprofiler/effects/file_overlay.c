#include "effects/file_overlay.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>

#include "process/watchdog.h"
#include "util/file.h"
#include "util/text.h"

/* The kernel's limit on the symbolic links in one path. */
#define MAX_LINKS 40
#define DELETED " (deleted)"
/* The contents of a larger file are not copied for a run that only appends to it. */
#define LARGE_LOG_BYTES (1 << 20)

struct overlay_entry {
	char *path;
	char *file; /* NULL if the run has removed it */
};

/* The overlays that have a folder. */
static LIST_HEAD(, overlay) active_overlays;

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct overlay_entry *)a)->path,
		      ((const struct overlay_entry *)b)->path);
}

static void free_entry(void *entry)
{
	free(((struct overlay_entry *)entry)->path);
	free(((struct overlay_entry *)entry)->file);
	free(entry);
}

void overlay_deinit(struct overlay *overlay)
{
	if (overlay->folder) {
		file_remove_tree(overlay->folder);
		watchdog_forget_folder(overlay->folder);
		LIST_REMOVE(overlay, link);
	}
	free(overlay->folder);
	tdestroy(overlay->entries, free_entry);
	vec_each(path, &overlay->paths)
		free(*path);
	vec_free(&overlay->paths);
	*overlay = (struct overlay){ 0 };
}

bool overlay_is_empty(const struct overlay *overlay)
{
	return !overlay || (!overlay->entries && overlay_is_empty(overlay->lower));
}

static const struct overlay_entry *find(const struct overlay *overlay, const char *path)
{
	for (; overlay; overlay = overlay->lower) {
		struct overlay_entry **found =
			tfind(&(struct overlay_entry){ .path = (char *)path }, &overlay->entries,
			      by_path);

		if (found)
			return *found;
	}
	return NULL;
}

/* Returns the element of overlay->paths for @file, or NULL if @file is not in the folder. */
static char **path_slot(const struct overlay *overlay, const char *file)
{
	if (!overlay->folder || !text_starts_with(file, overlay->folder) ||
	    file[strlen(overlay->folder)] != '/')
		return NULL;

	char *end;
	size_t index = strtoul(file + strlen(overlay->folder) + 1, &end, 10);

	return !*end && index < overlay->paths.count ? &overlay->paths.at[index] : NULL;
}

bool overlay_owns(const struct overlay *overlay, const char *file)
{
	return path_slot(overlay, file);
}

bool overlay_has_real_entries(const struct overlay *overlay, const struct resolved_path *directory)
{
	DIR *listing = opendir(directory->file);
	bool found = false;

	for (struct dirent *file; listing && !found && (file = readdir(listing));) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory->path, file->d_name);
		const struct overlay_entry *entry = find(overlay, path);

		found = strcmp(file->d_name, ".") != 0 && strcmp(file->d_name, "..") != 0 &&
			(!entry || entry->file);
	}
	if (listing)
		closedir(listing);
	return found;
}

void overlay_set(struct overlay *overlay, const char *path, const char *file)
{
	struct overlay_entry *entry = xcalloc(1, sizeof(*entry));

	*entry = (struct overlay_entry){ xstrdup(path), file ? xstrdup(file) : NULL };
	if (file && overlay_owns(overlay, file))
		text_replace(path_slot(overlay, file), path);

	struct overlay_entry **slot = tsearch(entry, &overlay->entries, by_path);

	if (!slot)
		abort();
	if (*slot != entry)
		free_entry(*slot);
	*slot = entry;
}

static bool make_folder(struct overlay *overlay)
{
	AUTO_FREE char *parent = realpath(getenv("TMPDIR") ?: P_tmpdir, NULL);
	AUTO_FREE char *folder = xasprintf("%s/bbprof.XXXXXX", parent ?: P_tmpdir);

	if (!mkdtemp(folder))
		return false;
	overlay->folder = xstrdup(folder);
	watchdog_add_folder(folder);
	LIST_INSERT_HEAD(&active_overlays, overlay, link);
	return true;
}

const char *overlay_add(struct overlay *overlay, const char *path)
{
	if (!overlay->folder && !make_folder(overlay))
		return NULL;

	AUTO_FREE char *file = xasprintf("%s/%zu", overlay->folder, overlay->paths.count);

	vec_push(&overlay->paths, NULL);
	overlay_set(overlay, path, file);
	return find(overlay, path)->file;
}

static bool copy_contents(const char *source, int to, off_t bytes)
{
	AUTO_CLOSE int from = open(source, O_RDONLY | O_CLOEXEC);
	struct statvfs disk;
	ssize_t copied;

	if (from < 0 || fstatvfs(to, &disk))
		return false;
	/* A copy may take half of the free space, since filling the disk would be an effect too. */
	errno = ENOSPC;
	if (disk.f_blocks && (uint64_t)bytes / disk.f_frsize > disk.f_bavail / 2)
		return false;
	while ((copied = TEMP_FAILURE_RETRY(sendfile(to, from, NULL, 1 << 30))) > 0)
		;
	return !copied;
}

const char *overlay_copy_up(struct overlay *overlay, const struct resolved_path *old, int flags)
{
	if (overlay_owns(overlay, old->file))
		return find(overlay, old->path)->file;

	bool is_log = (flags & O_ACCMODE) == O_WRONLY && (flags & O_APPEND) &&
		      old->info.st_size > LARGE_LOG_BYTES;
	bool contents = !is_log && !(flags & O_TRUNC);
	const char *file = overlay_add(overlay, old->path);
	AUTO_CLOSE int fd = file ? open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;

	if (fd < 0 || (contents ? !copy_contents(old->file, fd, old->info.st_size) :
				  ftruncate(fd, old->info.st_size)))
		return NULL;
	fchmod(fd, (old->info.st_mode & 0777) | S_IWUSR);
	futimens(fd, (struct timespec[]){ old->info.st_atim, old->info.st_mtim });
	return file;
}

void resolved_path_deinit(struct resolved_path *resolved)
{
	free(resolved->path);
	free(resolved->file);
}

/* The state of overlay_resolve(). */
struct walk {
	const struct overlay *overlay;
	pid_t tid;
	struct resolved_path at; /* the position so far; its path is empty for the root */
	char *rest; /* the components that are still to come */
	int links;
};

/*
 * Returns the path that an overlay's @file stands for, or NULL if no overlay owns it. The kernel
 * reports descriptors, mappings and working directories by their real paths.
 */
static const char *path_of_file(const char *file)
{
	for (struct overlay *overlay = LIST_FIRST(&active_overlays); overlay;
	     overlay = LIST_NEXT(overlay, link)) {
		if (overlay_owns(overlay, file))
			return *path_slot(overlay, file);
	}
	return NULL;
}

char *overlay_path_in_run(const char *file)
{
	const char *suffix = text_ends_with(file, DELETED) ? DELETED : "";
	AUTO_FREE char *name = xasprintf("%.*s", (int)(strlen(file) - strlen(suffix)), file);

	return xasprintf("%s%s", path_of_file(name) ?: name, suffix);
}

const char *overlay_real_file(const char *path)
{
	const struct overlay_entry *entry = find(LIST_FIRST(&active_overlays), path);

	return entry && entry->file ? entry->file : path;
}

/* Moves the walk to @path. If @in_redirected_directory, only the overlay can have a file there. */
static void move_to(struct walk *walk, const char *path, bool in_redirected_directory)
{
	struct resolved_path *at = &walk->at;
	const char *stands_for = path_of_file(path);
	const struct overlay_entry *entry = find(walk->overlay, stands_for ?: path);
	const char *file = entry		   ? entry->file :
			   in_redirected_directory ? NULL :
			   *path		   ? path :
						     "/";

	text_replace(&at->path, stands_for ?: path);
	at->redirected |= entry != NULL;
	free(at->file);
	at->file = file && !lstat(file, &at->info) ? xstrdup(file) : NULL;
	if (file && !at->file && errno != ENOENT)
		at->error = errno;
}

static void go_up(struct walk *walk)
{
	AUTO_FREE char *parent = xstrdup(walk->at.path);

	*(strrchr(parent, '/') ?: parent) = '\0';
	move_to(walk, parent, false);
}

/* Follows the symbolic link at the walk's position, by putting its text before the rest. */
static void follow_link(struct walk *walk)
{
	struct resolved_path *at = &walk->at;
	AUTO_FREE char *rest = walk->rest;
	char text[PATH_MAX] = "";

	if (strcmp(at->path, "/proc/self") == 0 || strcmp(at->path, "/proc/thread-self") == 0)
		sprintf(text, "%d", walk->tid);
	else if (readlink(at->file, text, sizeof(text) - 1) < 0 || ++walk->links > MAX_LINKS)
		at->error = ELOOP;

	/* The text of a link in /proc/PID/fd need not be a name of the file. */
	if (text_starts_with(at->path, "/proc/") && strstr(at->path, "/fd/") &&
	    !file_is_same(at->file, text) && !stat(at->file, &at->info)) {
		at->nameless = true;
		walk->rest = xstrdup(rest);
		return;
	}
	walk->rest = xasprintf("%s/%s", text, rest);
	if (text[0] == '/')
		move_to(walk, "", false);
	else
		go_up(walk);
}

static void take_component(struct walk *walk, bool follow)
{
	struct resolved_path *at = &walk->at;
	const char *start = walk->rest + strspn(walk->rest, "/");
	AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(start, "/"), start);
	AUTO_FREE char *path = xasprintf("%s/%s", at->path, name);

	memmove(walk->rest, start + strlen(name), strlen(start + strlen(name)) + 1);
	if (!at->file || !S_ISDIR(at->info.st_mode))
		at->error = at->file ? ENOTDIR : ENOENT;
	else if (strcmp(name, "..") == 0)
		go_up(walk);
	else if (strcmp(name, ".") != 0)
		move_to(walk, path, *at->path && strcmp(at->file, at->path) != 0);
	if (!at->error && at->file && S_ISLNK(at->info.st_mode) && (follow || *walk->rest))
		follow_link(walk);
}

struct resolved_path overlay_resolve(const struct overlay *overlay, pid_t tid, int directory,
				     const char *name, bool follow)
{
	struct walk walk = { overlay, tid, .rest = NULL };

	if (name[0] == '/')
		walk.rest = xstrdup(name);
	else if (directory == AT_FDCWD)
		walk.rest = xasprintf("/proc/%d/cwd/%s", tid, name);
	else
		walk.rest = xasprintf("/proc/%d/fd/%d/%s", tid, directory, name);
	move_to(&walk, "", false);
	while (!walk.at.error && walk.rest[strspn(walk.rest, "/")])
		take_component(&walk, follow);
	free(walk.rest);
	return walk.at;
}
