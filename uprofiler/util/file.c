#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "util/clock.h"
#include "util/signals.h"
#include "util/text.h"

#define SIGNAL_CHECK_MS 100
/* The kernel's limit on the symbolic links in one path. */
#define MAX_LINKS 40
#define HEAD_BYTES 2048
#define WRITE_HINT "name a file that you can write with -o"

bool file_await_input(int fd)
{
	struct pollfd input = { .fd = fd, .events = POLLIN };

	while (poll(&input, 1, SIGNAL_CHECK_MS) <= 0) {
		if (signals_interrupted()) {
			errno = EINTR;
			return false;
		}
	}
	return true;
}

char *file_read_fd(int fd, size_t limit_bytes, size_t *bytes)
{
	size_t capacity = 8192;
	char *data = xreallocarray(NULL, capacity, 1);

	for (*bytes = 0;;) {
		ssize_t got = read(fd, data + *bytes, capacity - *bytes - 1);

		if (got < 0 && errno == EAGAIN && file_await_input(fd))
			continue;
		if (!got)
			break;
		if (got < 0 || *bytes + got > limit_bytes) {
			int number = got < 0 ? errno : EFBIG;

			free(data);
			errno = number;
			return NULL;
		}
		*bytes += got;
		if (*bytes + 1 == capacity) {
			capacity *= 2;
			data = xreallocarray(data, capacity, 1);
		}
	}
	data[*bytes] = '\0';
	return data;
}

char *file_read(const char *format, ...)
{
	AUTO_FREE char *path = XASPRINTF_ARGS(format);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t bytes;

	return fd < 0 ? NULL : file_read_fd(fd, SIZE_MAX, &bytes);
}

long file_read_number(long otherwise, const char *format, ...)
{
	AUTO_FREE char *path = XASPRINTF_ARGS(format);
	AUTO_FREE char *text = file_read("%s", path);
	char *end;

	if (!text)
		return otherwise;

	long number = strtol(text, &end, 10);

	return end == text ? otherwise : number;
}

const char *file_field(const char *text, const char *key)
{
	while (text && *text) {
		if (text_starts_with(text, key)) {
			const char *colon = text + strlen(key) + strspn(text + strlen(key), " \t");

			if (*colon == ':')
				return colon + 1 + strspn(colon + 1, " \t");
		}
		text = strchrnul(text, '\n');
		text += *text == '\n';
	}
	return NULL;
}

bool file_write_all(int fd, const void *data, size_t bytes)
{
	for (size_t done = 0; done < bytes;) {
		ssize_t put = write(fd, (const char *)data + done, bytes - done);

		if (put < 0)
			return false;
		done += put;
	}
	return true;
}

bool file_is_same(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool file_is_stream(const char *path)
{
	struct stat info;

	if (text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/"))
		return true;
	return !stat(path, &info) && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int kind,
			UNUSED struct FTW *walk)
{
	remove(path);
	return 0;
}

bool file_remove_tree(const char *path)
{
	if (rmdir(path))
		nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return access(path, F_OK);
}

char *file_find_program(const char *name)
{
	const char *search = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";

	if (strchr(name, '/'))
		return xstrdup(name);
	for (;;) {
		int length = (int)strcspn(search, ":");
		char *path = xasprintf("%.*s/%s", length ?: 1, length ? search : ".", name);
		struct stat info;

		if (!stat(path, &info) && S_ISREG(info.st_mode) && !access(path, X_OK))
			return path;
		free(path);
		if (!search[length])
			return NULL;
		search += length + 1;
	}
}

static struct error *cannot_write(const char *path)
{
	return error_errno(STATUS_USAGE, WRITE_HINT, "cannot write %s", path);
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

/*
 * Returns the path that @path finally points to, which need not exist. Replacing that file leaves
 * the symbolic links intact.
 */
static char *follow_links(const char *path)
{
	char *name = xstrdup(path), text[PATH_MAX];
	ssize_t bytes;

	for (int links = 0; links < MAX_LINKS && (bytes = readlink(name, text, sizeof(text))) > 0;
	     links++) {
		AUTO_FREE char *link = name;

		name = xasprintf("%.*s%.*s", text[0] == '/' ? 0 : (int)(text_basename(link) - link),
				 link, (int)bytes, text);
	}
	return name;
}

static char *folder_of(const char *path)
{
	return xasprintf("%.*s.", (int)(text_basename(path) - path), path);
}

/*
 * Opens a temporary file in the destination's folder. O_TMPFILE is tried first, because an unnamed
 * file cannot be left behind, but not every file system supports it.
 */
static int open_temporary(struct replacement *file)
{
	AUTO_FREE char *folder = folder_of(file->path);
	AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", file->path);
	int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
		return fd;
	fd = mkostemp(temporary, O_CLOEXEC);
	file->temporary = fd < 0 ? NULL : xstrdup(temporary);
	return fd;
}

struct error *replacement_init(struct replacement *file, const char *path)
{
	struct stat info;

	*file = (struct replacement){ .in_place = file_is_stream(path) };
	if (file->in_place) {
		file->path = xstrdup(path);
		/* Standard output is duplicated, since another user's pipe cannot be reopened. */
		file->stream = strcmp(path, "/dev/stdout") == 0 ?
				       fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w") :
				       fopen(path, "ae");
		return file->stream ? NULL : cannot_write(path);
	}
	file->path = follow_links(path);

	bool exists = !stat(file->path, &info);

	if (!exists && (errno != ENOENT || !*path))
		return cannot_write(path);
	if (exists && S_ISDIR(info.st_mode)) {
		errno = EISDIR;
		return cannot_write(path);
	}
	if (exists && access(file->path, W_OK))
		return cannot_write(path);

	int fd = open_temporary(file);

	if (fd < 0)
		return cannot_write(path);
	fchmod(fd, exists ? info.st_mode & 0777 : default_mode());
	file->stream = fdopen(fd, "w");
	if (!file->stream)
		abort();
	return NULL;
}

/*
 * Links an O_TMPFILE file under a temporary name. linkat() cannot replace the destination, so a
 * rename() has to follow.
 */
static struct error *link_temporary(struct replacement *file)
{
	AUTO_FREE char *fd_path = xasprintf("/proc/self/fd/%d", fileno(file->stream));
	AUTO_FREE char *temporary =
		xasprintf("%s.%06x", file->path, (unsigned int)(clock_now_ns() & 0xffffff));

	if (file->temporary)
		return NULL;
	if (linkat(AT_FDCWD, fd_path, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW))
		return cannot_write(file->path);
	file->temporary = xstrdup(temporary);
	return NULL;
}

/*
 * Keeps the current file as PATH.old. A hard link is preferred, so that @path is never missing. On
 * a file system without hard links, the file is renamed.
 */
static struct error *keep_as_old(const char *path)
{
	AUTO_FREE char *old = xasprintf("%s.old", path);

	if (access(path, F_OK))
		return NULL;
	unlink(old);
	return link(path, old) && rename(path, old) ? cannot_write(old) : NULL;
}

struct error *replacement_commit(struct replacement *file, bool keep_old)
{
	if (fflush(file->stream) || ferror(file->stream))
		return cannot_write(file->path);
	if (file->in_place)
		return NULL;
	if (fsync(fileno(file->stream)) && errno != EINVAL)
		return cannot_write(file->path);
	if (keep_old)
		TRY(keep_as_old(file->path));
	TRY(link_temporary(file));
	if (rename(file->temporary, file->path))
		return cannot_write(file->path);
	free(file->temporary);
	file->temporary = NULL;
	return NULL;
}

void replacement_deinit(struct replacement *file)
{
	cleanup_fclose(&file->stream);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
}

struct error *file_check_writable(const char *path)
{
	CLEANUP(replacement_deinit) struct replacement file = { 0 };
	struct stat info;

	/* Opening and closing a named pipe would give its reader an end of file. */
	if (!stat(path, &info) && S_ISFIFO(info.st_mode))
		return access(path, W_OK) ? cannot_write(path) : NULL;
	TRY(replacement_init(&file, path));

	AUTO_FREE char *old = xasprintf("%s.old", file.path);

	if (file.in_place)
		return NULL;
	if (!lstat(old, &info) && S_ISDIR(info.st_mode)) {
		errno = EISDIR;
		return cannot_write(old);
	}
	/* Creating a file succeeds even on a full disk, so a byte is written too. */
	return file_write_all(fileno(file.stream), "\n", 1) ? NULL : cannot_write(path);
}

bool file_head_has(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char head[HEAD_BYTES];
	ssize_t bytes = fd < 0 ? -1 : pread(fd, head, sizeof(head), 0);

	return bytes > 0 && memmem(head, bytes, text, strlen(text));
}

/*
 * The file itself cannot be locked, because it gets replaced or does not exist yet. The lock is
 * therefore on one byte of its folder, at an offset that is a hash of the name. A folder takes only
 * read locks, so each process takes one and then uses F_OFD_GETLK to look for others.
 */
struct error *file_lock_name(const char *path, int *lock)
{
	AUTO_FREE char *name = follow_links(path);
	AUTO_FREE char *folder = folder_of(name);
	uint32_t hash = 0;

	for (const char *at = text_basename(name); *at; at++)
		hash = hash * 31 + (unsigned char)*at;

	struct flock own = { F_RDLCK, SEEK_SET, hash, .l_len = 1 };
	struct flock other = { F_WRLCK, SEEK_SET, hash, .l_len = 1 };

	*lock = open(folder, O_RDONLY | O_CLOEXEC);
	if (fcntl(*lock, F_OFD_SETLK, &own) || fcntl(*lock, F_OFD_GETLK, &other) ||
	    other.l_type == F_UNLCK)
		return NULL;
	return error_new(STATUS_USAGE, "wait until it has finished, or name another file with -o",
			 "another bbprof is appending to %s", path);
}
