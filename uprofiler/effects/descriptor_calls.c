/*
 * Decides on system calls on open files. A run cannot open a real file for writing, nor a device, a
 * named pipe or a connection, so only the descriptors that it has inherited can lead outside.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "effects/decisions.h"

/* The C library uses TCGETS2 from version 2.42, and its headers lack the structure. */
#define TCGETS2_NUMBER 0x802c542a
/* Commands of fcntl() that older C libraries lack. */
#define F_DUPFD_QUERY_NUMBER 1027
#define F_CREATED_QUERY_NUMBER 1028

struct open_file {
	int fd;
	struct stat info;
	enum {
		FILE_PRIVATE, /* the run's own, or not open at all */
		FILE_SHARED,
		FILE_SOCKET, /* a socket that the run has made, which is never really connected */
	} kind;
};

static struct open_file classify_fd(const struct request *request, uint64_t argument)
{
	const struct sandbox *sandbox = request->sandbox;
	struct open_file file = { .fd = (int)argument };
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", request->tid, file.fd);

	if (stat(path, &file.info))
		file.kind = errno == ENOENT ? FILE_PRIVATE : FILE_SHARED;
	else if (descriptors_have(&sandbox->shared, &file.info, -1))
		file.kind = FILE_SHARED;
	else if (S_ISSOCK(file.info.st_mode) &&
		 !descriptors_have(&sandbox->socket_pairs, &file.info, -1))
		file.kind = FILE_SOCKET;
	return file;
}

static bool has_offset(const struct open_file *file)
{
	return S_ISREG(file->info.st_mode) || S_ISDIR(file->info.st_mode);
}

/*
 * Whether a fork can get its own open file in place of this one. It must have an offset, and still
 * be under the descriptor number that the fork inherited.
 */
static bool can_reopen(const struct request *request, const struct open_file *file)
{
	return request->sandbox->is_fork && has_offset(file) &&
	       descriptors_have(&request->sandbox->shared, &file->info, file->fd);
}

/* Returns ACTION_REOPEN if the file can be reopened, and otherwise @action. */
static struct decision reopen_or(const struct request *request, const struct open_file *file,
				 enum action action, const char *verb)
{
	AUTO_FREE char *real_name = descriptor_name(request->tid, file->fd);
	AUTO_FREE char *name = overlay_path_in_run(real_name);

	return (struct decision){ can_reopen(request, file) ? ACTION_REOPEN : action, file->fd,
				  .effect = xasprintf("%s %s", verb, name) };
}

/*
 * Decides on a read or a seek. Moving a shared file's offset matters only in a fork, which would
 * move its original's too. For any other run, the offset is restored afterwards.
 */
static struct decision decide_read(const struct request *request, const struct open_file *file)
{
	bool fails = request->call->number == SYS_lseek &&
		     (S_ISFIFO(file->info.st_mode) || S_ISSOCK(file->info.st_mode));

	if (fails || file->kind == FILE_PRIVATE || (has_offset(file) && !can_reopen(request, file)))
		return ALLOW;
	return reopen_or(request, file, ACTION_STOP, "reads from");
}

static struct decision decide_write(const struct request *request, const struct open_file *file,
				    int64_t bytes)
{
	if (file->kind == FILE_PRIVATE)
		return ALLOW;

	struct decision decision = reopen_or(request, file, ACTION_SKIP, "writes to");

	decision.result = bytes;
	return decision;
}

/* Returns the total length of an array of struct iovec in the target, or -EFAULT. */
static int64_t vector_bytes(const struct request *request, remote_addr vector, uint64_t count)
{
	struct iovec parts[IOV_MAX];
	int64_t bytes = 0;

	if (count > IOV_MAX ||
	    !proc_read_memory(request->tid, vector, parts, count * sizeof(*parts)))
		return -EFAULT;
	for (size_t i = 0; i < count; i++)
		bytes += (int64_t)MIN(parts[i].iov_len, INT_MAX);
	return bytes;
}

/* Decides on sendto() and sendmsg(). A message with an address can leave through any socket. */
static struct decision decide_send(const struct request *request, const struct syscall_rule *rule,
				   struct open_file file)
{
	const uint64_t *args = request->call->args;
	struct msghdr message = { .msg_name = (void *)args[4] };

	if (rule->kind == RULE_SENDMSG &&
	    !proc_read_memory(request->tid, args[1], &message, sizeof(message)))
		return SKIP(-EFAULT, "writes to a socket");
	if (message.msg_name)
		file.kind = FILE_SOCKET;
	/* SCM_RIGHTS could pass a shared descriptor on, under a number that the filter lacks. */
	if (message.msg_controllen && file.kind == FILE_PRIVATE && request->sandbox->shared.count)
		return STOP("passes descriptors through a socket");
	return decide_write(
		request, &file,
		rule->kind == RULE_SENDTO ?
			(int64_t)args[2] :
			vector_bytes(request, (uintptr_t)message.msg_iov, message.msg_iovlen));
}

static struct decision decide_connect(const struct request *request, const struct open_file *file)
{
	const uint64_t *args = request->call->args;
	struct sockaddr_un address = { 0 };

	proc_read_memory(request->tid, args[1], &address,
			 MIN((socklen_t)args[2], sizeof(address) - 1));

	bool named = address.sun_family == AF_UNIX && address.sun_path[0];

	/* The C library tries the socket of nscd, which most systems lack. */
	if (named && address.sun_path[0] == '/' && access(address.sun_path, F_OK) &&
	    errno == ENOENT)
		return ALLOW;
	if (file->kind == FILE_SOCKET && proc_socket_type(request->tid, file->fd) == SOCK_DGRAM)
		return SKIP(0, "connects to %s", named ? address.sun_path : "a socket");
	return STOP("connects to %s", named ? address.sun_path : "a socket");
}

/*
 * Decides on duplicating a descriptor. The seccomp filter knows shared files only by their original
 * numbers, and so would miss calls on the duplicate.
 */
static struct decision decide_dup(const struct request *request, const struct open_file *file)
{
	if (file->kind != FILE_SHARED || (request->sees_all && !request->sandbox->is_fork))
		return ALLOW;
	return has_offset(file) && request->sandbox->is_fork && !can_reopen(request, file) ?
		       ALLOW :
		       reopen_or(request, file, ACTION_STOP, "duplicates its descriptor of");
}

struct decision decide_file_metadata(const struct request *request, int fd)
{
	AUTO_FREE char *name = descriptor_name(request->tid, fd);

	if (overlay_owns(&request->sandbox->overlay, name))
		return ALLOW;
	return SKIP(0, "locks or changes %s", name);
}

static struct decision decide_change(const struct request *request, const struct open_file *file)
{
	return file->kind == FILE_SHARED ? reopen_or(request, file, ACTION_STOP, "changes") : ALLOW;
}

static struct decision decide_fcntl(const struct request *request, const struct open_file *file)
{
	switch ((int)request->call->args[1]) {
	case F_GETFD:
	case F_SETFD:
	case F_GETFL:
	case F_GETLK:
	case F_OFD_GETLK:
	case F_GETPIPE_SZ:
	case F_GET_SEALS:
	case F_DUPFD_QUERY_NUMBER:
	case F_CREATED_QUERY_NUMBER:
		return ALLOW;
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
		return decide_dup(request, file);
	case F_SETLK:
	case F_SETLKW:
	case F_OFD_SETLK:
	case F_OFD_SETLKW:
		return decide_file_metadata(request, file->fd);
	case F_SETFL:
	case F_SETPIPE_SZ:
	case F_ADD_SEALS:
		return decide_change(request, file);
	default:
		return reopen_or(request, file, ACTION_STOP, "calls fcntl() on");
	}
}

static struct decision decide_ioctl(const struct request *request, const struct open_file *file)
{
	switch ((unsigned int)request->call->args[1]) {
	case TCGETS:
	case TCGETS2_NUMBER:
	case TIOCGWINSZ:
	case TIOCGPGRP:
	case FIONREAD:
	case FIOCLEX:
	case FIONCLEX:
	case FS_IOC_GETFLAGS:
		return ALLOW;
	case FIONBIO:
	case FICLONE:
		return decide_change(request, file);
	default:
		/* /dev/null, zero and full have no ioctls. The random devices (minors 8, 9) do. */
		if (device_is_stateless(&file->info) && minor(file->info.st_rdev) < 8)
			return ALLOW;
		return reopen_or(request, file, ACTION_STOP, "calls ioctl() on");
	}
}

static struct decision decide_transfer(const struct request *request,
				       const struct syscall_rule *rule, const struct open_file *to)
{
	struct open_file from = classify_fd(request, request->call->args[rule->second]);

	/* Callers fall back on read() and write() when the kernel lacks these calls. */
	return to->kind == FILE_PRIVATE ? decide_read(request, &from) :
					  decide_write(request, to, -ENOSYS);
}

struct decision decide_descriptor(const struct request *request, const struct syscall_rule *rule)
{
	const uint64_t *args = request->call->args;

	if (rule->kind == RULE_SOCKETPAIR ||
	    (rule->kind == RULE_MMAP && (!(args[3] & MAP_SHARED) || (args[3] & MAP_ANONYMOUS))))
		return ALLOW;

	/*
	 * In most programs, which inherit nothing and make no socket, every descriptor is private.
	 */
	if (rule->kind <= RULE_CHANGE && !request->sandbox->shared.count &&
	    !request->sandbox->has_sockets)
		return ALLOW;

	struct open_file file = classify_fd(request, args[rule->argument]);

	switch (rule->kind) {
	case RULE_READ:
	case RULE_RECEIVE:
		return decide_read(request, &file);
	case RULE_WRITE:
		return decide_write(request, &file, (int64_t)args[2]);
	case RULE_WRITEV:
		return decide_write(request, &file, vector_bytes(request, args[1], args[2]));
	case RULE_SENDTO:
	case RULE_SENDMSG:
		return decide_send(request, rule, file);
	case RULE_TRANSFER:
		return decide_transfer(request, rule, &file);
	case RULE_CONNECT:
		return decide_connect(request, &file);
	case RULE_FILE_METADATA:
		return decide_file_metadata(request, file.fd);
	case RULE_DUP:
		return decide_dup(request, &file);
	case RULE_FCNTL:
		return decide_fcntl(request, &file);
	case RULE_IOCTL:
		return decide_ioctl(request, &file);
	default:
		return decide_change(request, &file);
	}
}

void sandbox_follow(const struct request *request)
{
	int pair[2];

	request->sandbox->has_sockets |= request->call->number == SYS_socket;
	if (request->call->number != SYS_socketpair || request->call->result ||
	    !proc_read_memory(request->tid, request->call->args[3], pair, sizeof(pair)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(pair); i++) {
		struct stat info = classify_fd(request, pair[i]).info;

		vec_push(&request->sandbox->socket_pairs, pair[i], info.st_dev, info.st_ino, -1);
	}
}
