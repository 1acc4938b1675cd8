#include "effects/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/sysmacros.h>

struct error *descriptors_of(pid_t tid, descriptor_list *list)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd", tid);
	DIR *directory = opendir(path);
	struct stat file;

	if (!directory)
		return error_system("cannot list the target's open files");
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_name[0] != '.' &&
		    !fstatat(dirfd(directory), entry->d_name, &file, 0) &&
		    !device_is_stateless(&file))
			vec_push(list, (int)strtol(entry->d_name, NULL, 10), file.st_dev,
				 file.st_ino, -1);
	}
	closedir(directory);
	return NULL;
}

descriptor_list descriptors_to_inherit(void)
{
	descriptor_list all AUTO_VEC = { 0 };
	descriptor_list inherited = { 0 };

	/* An error can be ignored: without /proc, no run gets as far as its first instruction. */
	error_free(descriptors_of(getpid(), &all));
	vec_each(own, &all) {
		own->offset = lseek(own->fd, 0, SEEK_CUR);
		if (!fcntl(own->fd, F_GETFD) &&
		    (own->fd > STDERR_FILENO || (own->fd == STDIN_FILENO && own->offset >= 0)))
			vec_append(&inherited, *own);
	}
	return inherited;
}

void descriptors_rewind(const descriptor_list *list)
{
	/*
	 * A write-only file is left alone. Others may be using it, and an extra run never moves it.
	 */
	vec_each(own, list) {
		if (own->offset >= 0 && (fcntl(own->fd, F_GETFL) & O_ACCMODE) != O_WRONLY)
			lseek(own->fd, own->offset, SEEK_SET);
	}
}

bool descriptors_have(const descriptor_list *list, const struct stat *file, int fd)
{
	vec_each(known, list) {
		if (known->device == file->st_dev && known->inode == file->st_ino &&
		    (fd < 0 || known->fd == fd))
			return true;
	}
	return false;
}

bool device_is_stateless(const struct stat *file)
{
	const unsigned int minors = 1 << 3 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 9;

	return S_ISCHR(file->st_mode) && major(file->st_rdev) == MEM_MAJOR &&
	       minor(file->st_rdev) < 16 && (minors & 1U << minor(file->st_rdev));
}

char *descriptor_name(pid_t tid, int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/fd/%d", tid, fd);
	char name[PATH_MAX] = "";

	if (readlink(link, name, sizeof(name) - 1) < 0)
		return xasprintf("descriptor %d", fd);
	if (name[0] == '/')
		return xstrdup(name);
	return xasprintf("a %.*s", (int)strcspn(name, ":"),
			 strncmp(name, "anon_inode", 10) ? name : "descriptor for events:");
}

char *descriptors_being_written(pid_t tid)
{
	descriptor_list all AUTO_VEC = { 0 };
	char *names = NULL;

	error_free(descriptors_of(tid, &all));
	vec_each(open, &all) {
		AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", tid, open->fd);
		struct stat link, file;

		/* The link's permissions show how the file is open. */
		if (lstat(path, &link) || !(link.st_mode & S_IWUSR) || stat(path, &file) ||
		    !S_ISREG(file.st_mode) || !file.st_nlink)
			continue;

		AUTO_FREE char *name = descriptor_name(tid, open->fd), *before = names;

		names = xasprintf("%s%s%s", before ?: "", before ? ", " : "", name);
	}
	return names;
}
