#include "memmap/mapped_object.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "memmap/memory_image.h"
#include "util/proc.h"
#include "util/string_list.h"

/* Opens @path if it is a regular file. Merely opening a device or a pipe can have an effect. */
static int open_regular(const char *path)
{
	struct stat info;

	if (stat(path, &info) || !S_ISREG(info.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_file_of(const struct stat *info, const struct vma *vma)
{
	return info->st_dev == vma->device && info->st_ino == vma->inode;
}

/* Opens the first of @paths that has the device and inode of @vma, or returns -1. */
static int open_by_inode(char *const *paths, size_t count, const struct vma *vma)
{
	for (size_t i = 0; i < count; i++) {
		struct stat info;

		if (stat(paths[i], &info) || !is_file_of(&info, vma))
			continue;

		int fd = open_regular(paths[i]);

		/* The file may have been replaced just now. */
		if (fd >= 0 && !fstat(fd, &info) && is_file_of(&info, vma))
			return fd;
		cleanup_close(&fd);
	}
	return -1;
}

/* This works for any file, but needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
static int open_map_file(pid_t tid, const struct vma *vma)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
					 vma->range.start, vma->range.end);

	return open_regular(link);
}

static int open_descriptor(pid_t tid, const struct vma *vma)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/fd/*", tid);
	CLEANUP(globfree) glob_t links = { 0 };

	if (glob(pattern, GLOB_NOSORT, NULL, &links))
		return -1;
	return open_by_inode(links.gl_pathv, links.gl_pathc, vma);
}

/* Lists what a path that the kernel shows may mean. */
static string_list possible_paths(pid_t tid, const char *path)
{
	string_list paths = { 0 };

	string_list_addf(&paths, "%s", path);
	vec_push(&paths, proc_path_in_root(tid, path));
	return paths;
}

/* Returns the object in @fd, or NULL. It closes @fd. */
static struct object *take_object(int fd, const char *path, pid_t pid)
{
	struct object *object = NULL;

	if (fd >= 0)
		error_free(object_open_fd(fd, path, pid, &object));
	cleanup_close(&fd);
	return object;
}

/*
 * Returns a file of the same build as @image, or NULL. On overlayfs and Btrfs, even the right file
 * has another device number than its mapping.
 */
static struct object *open_by_build(const string_list *paths, const struct object *image, pid_t pid)
{
	vec_each(path, paths) {
		struct object *object = take_object(open_regular(*path), image->path, pid);

		if (object && object_is_same_build(image, object))
			return object;
		object_close(object);
	}
	return NULL;
}

struct object *mapped_object_open(const struct maps *maps, const struct vma *vma, const char *path,
				  pid_t pid)
{
	CLEANUP(string_list_deinit) string_list paths = possible_paths(maps->tid, vma->path);
	int fd = open_by_inode(paths.at, paths.count, vma);

	if (fd < 0)
		fd = open_map_file(maps->tid, vma);
	if (fd >= 0)
		return take_object(fd, path, pid);

	struct object *image = take_object(memory_image_open(maps, vma), path, pid);

	if (!image)
		return NULL;

	struct object *file = open_by_build(&paths, image, pid) ?:
				      take_object(open_descriptor(maps->tid, vma), path, pid);

	if (!file)
		return image;
	object_close(image);
	return file;
}
