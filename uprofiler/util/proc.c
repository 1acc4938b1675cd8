#include "util/proc.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "util/file.h"
#include "util/text.h"

/* The number of pidfd_getfd(), which glibc 2.31 lacks. */
#define PIDFD_GETFD 438

struct proc_stat proc_stat(pid_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/task/%d/stat", tid, tid);
	/* Field 2 of proc(5) is the name, in parentheses, and may itself contain any character. */
	const char *at = text ? strrchr(text, ')') : NULL;
	struct proc_stat stat = { 0 };

	for (int field = 3; at && field <= 39 && (at = strchr(at + 1, ' ')); field++) {
		if (field == 3)
			stat.state = at[1];
		if (field == 10 || field == 12)
			stat.faults += strtol(at, NULL, 10);
		if (field == 39)
			stat.cpu = (int)strtol(at, NULL, 10);
	}
	return stat;
}

static uint64_t status_field(pid_t tid, const char *key, int base)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", tid);

	return strtoull(file_field(status, key) ?: "", NULL, base);
}

long proc_status_number(pid_t tid, const char *key)
{
	return (long)status_field(tid, key, 10);
}

uint64_t proc_status_mask(pid_t tid, const char *key)
{
	return status_field(tid, key, 16);
}

thread_list proc_threads(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	DIR *directory = opendir(path);
	thread_list threads = { 0 };

	if (!directory)
		return threads;
	for (struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_name[0] != '.')
			vec_push(&threads, (pid_t)strtol(entry->d_name, NULL, 10));
	}
	closedir(directory);
	return threads;
}

bool proc_catches_signal(pid_t tid, int signal)
{
	return proc_status_mask(tid, "SigCgt") >> (signal - 1) & 1;
}

/* Returns the type of the Unix socket with this @inode in the thread's network namespace, or 0. */
static int unix_socket_type(pid_t tid, ino_t inode)
{
	AUTO_FREE char *table = file_read("/proc/%d/net/unix", tid);

	/* A line is "ADDRESS: REFERENCES PROTOCOL FLAGS TYPE STATE INODE PATH". */
	for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
		unsigned long fields[6] = { 0 };
		char *at = strchr(line, ' ');

		for (size_t i = 0; at && i < ARRAY_SIZE(fields); i++)
			fields[i] = strtoul(at, &at, i == 5 ? 10 : 16);
		if (fields[5] == inode)
			return (int)fields[3];
	}
	return 0;
}

/*
 * The kernel names a socket's protocol in an extended attribute. "UNIX" stands for every type but
 * SOCK_STREAM, and before Linux 5.15 for that too. SO_TYPE would need pidfd_getfd(), which
 * containers often forbid.
 */
int proc_socket_type(pid_t tid, int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", tid, fd);
	char protocol[32] = "";
	struct stat file;

	getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0)
		return SOCK_STREAM;
	if (text_starts_with(protocol, "UDP"))
		return SOCK_DGRAM;
	return strcmp(protocol, "UNIX") == 0 && !stat(path, &file) ?
		       unix_socket_type(tid, file.st_ino) :
		       0;
}

int proc_copy_descriptor(pid_t tid, int fd)
{
	AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, proc_status_number(tid, "Tgid"), 0);

	return (int)syscall(PIDFD_GETFD, process, fd, 0);
}

char *proc_path_in_root(pid_t tid, const char *path)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/root", tid);
	char root[PATH_MAX];
	ssize_t length = readlink(link, root, sizeof(root));

	/* The kernel shows a path with the directory of a chroot in front. */
	if (length > 1 && strncmp(path, root, length) == 0 && path[length] == '/')
		path += length;
	return xasprintf("%s%s", link, path);
}

bool proc_read_memory(pid_t tid, remote_addr from, void *to, size_t bytes)
{
	return process_vm_readv(tid, &(struct iovec){ to, bytes }, 1,
				&(struct iovec){ (void *)from, bytes }, 1, 0) == (ssize_t)bytes;
}

bool proc_write_memory(pid_t tid, remote_addr to, const void *from, size_t bytes)
{
	return process_vm_writev(tid, &(struct iovec){ (void *)from, bytes }, 1,
				 &(struct iovec){ (void *)to, bytes }, 1, 0) == (ssize_t)bytes;
}
