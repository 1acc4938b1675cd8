#include "tracee/isolation.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/major.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "util/file.h"

enum rule {
	RULE_NEVER,
	RULE_ALWAYS,
	RULE_READ, /* moves the offset of the file in the first argument */
	RULE_WRITE,
	RULE_OPEN,
	RULE_MMAP,
	RULE_FUTEX,
	RULE_IOCTL,
	RULE_FCNTL,
	RULE_PRLIMIT,
};

struct known_call {
	long number;
	const char *name;
	enum rule rule;
};

#define KNOWN(name, rule)                      \
	{                                      \
		SYS_##name, #name, RULE_##rule \
	}

/* Those under RULE_NEVER are listed only to be named in a message. */
static const struct known_call known_calls[] = {
	KNOWN(brk, ALWAYS),
	KNOWN(munmap, ALWAYS),
	KNOWN(mremap, ALWAYS),
	KNOWN(mprotect, ALWAYS),
	KNOWN(madvise, ALWAYS),
	KNOWN(mincore, ALWAYS),
	KNOWN(mlock, ALWAYS),
	KNOWN(munlock, ALWAYS),
	KNOWN(clock_gettime, ALWAYS),
	KNOWN(clock_getres, ALWAYS),
	KNOWN(gettimeofday, ALWAYS),
	KNOWN(nanosleep, ALWAYS),
	KNOWN(clock_nanosleep, ALWAYS),
	KNOWN(restart_syscall, ALWAYS),
	KNOWN(sched_yield, ALWAYS),
	KNOWN(sched_getaffinity, ALWAYS),
	KNOWN(sched_getscheduler, ALWAYS),
	KNOWN(sched_getparam, ALWAYS),
	KNOWN(getcpu, ALWAYS),
	KNOWN(getrandom, ALWAYS),
	KNOWN(rt_sigaction, ALWAYS),
	KNOWN(rt_sigprocmask, ALWAYS),
	KNOWN(rt_sigreturn, ALWAYS),
	KNOWN(sigaltstack, ALWAYS),
	KNOWN(getuid, ALWAYS),
	KNOWN(geteuid, ALWAYS),
	KNOWN(getgid, ALWAYS),
	KNOWN(getegid, ALWAYS),
	KNOWN(getppid, ALWAYS),
	KNOWN(uname, ALWAYS),
	KNOWN(sysinfo, ALWAYS),
	KNOWN(getrusage, ALWAYS),
	KNOWN(times, ALWAYS),
	KNOWN(getcwd, ALWAYS),
	KNOWN(fstat, ALWAYS),
	KNOWN(newfstatat, ALWAYS),
	KNOWN(statx, ALWAYS),
	KNOWN(faccessat, ALWAYS),
	KNOWN(readlinkat, ALWAYS),
	KNOWN(pread64, ALWAYS),
	KNOWN(preadv, ALWAYS),
	KNOWN(fadvise64, ALWAYS),
	KNOWN(close, ALWAYS),
	KNOWN(exit, ALWAYS),
	KNOWN(exit_group, ALWAYS),
	KNOWN(read, READ),
	KNOWN(readv, READ),
	KNOWN(lseek, READ),
	KNOWN(getdents64, READ),
	KNOWN(write, WRITE),
	KNOWN(writev, WRITE),
	KNOWN(pwrite64, WRITE),
	KNOWN(openat, OPEN),
	KNOWN(mmap, MMAP),
	KNOWN(futex, FUTEX),
	KNOWN(ioctl, IOCTL),
	KNOWN(fcntl, FCNTL),
	KNOWN(prlimit64, PRLIMIT),
	KNOWN(getpid, NEVER),
	KNOWN(gettid, NEVER),
	KNOWN(clone, NEVER),
	KNOWN(clone3, NEVER),
	KNOWN(execve, NEVER),
	KNOWN(wait4, NEVER),
	KNOWN(kill, NEVER),
	KNOWN(tgkill, NEVER),
	KNOWN(socket, NEVER),
	KNOWN(connect, NEVER),
	KNOWN(sendto, NEVER),
	KNOWN(recvfrom, NEVER),
	KNOWN(sendmsg, NEVER),
	KNOWN(recvmsg, NEVER),
	KNOWN(pipe2, NEVER),
	KNOWN(ppoll, NEVER),
	KNOWN(pselect6, NEVER),
	KNOWN(epoll_pwait, NEVER),
	KNOWN(fsync, NEVER),
	KNOWN(ftruncate, NEVER),
	KNOWN(unlinkat, NEVER),
	KNOWN(setitimer, NEVER),
	KNOWN(msync, NEVER),
	KNOWN(flock, NEVER),
	KNOWN(dup, NEVER),
#ifdef SYS_fork
	KNOWN(time, ALWAYS),
	KNOWN(stat, ALWAYS),
	KNOWN(lstat, ALWAYS),
	KNOWN(access, ALWAYS),
	KNOWN(readlink, ALWAYS),
	KNOWN(fork, NEVER),
	KNOWN(vfork, NEVER),
	KNOWN(open, NEVER),
	KNOWN(poll, NEVER),
	KNOWN(unlink, NEVER),
	KNOWN(rename, NEVER),
	KNOWN(alarm, NEVER),
#endif
};

static char *descriptor_path(pid_t pid, uint64_t fd)
{
	return xasprintf("/proc/%d/fd/%d", pid, (int)fd);
}

/* null, zero, random and urandom have no state for a copy to disturb. */
static bool is_stateless(const char *path)
{
	const unsigned int minors = 1 << 3 | 1 << 5 | 1 << 8 | 1 << 9;
	struct stat info;

	return !stat(path, &info) && S_ISCHR(info.st_mode) && major(info.st_rdev) == MEM_MAJOR &&
	       minor(info.st_rdev) < 16 && (minors & 1U << minor(info.st_rdev));
}

static char *check_transfer(pid_t parent, pid_t copy, uint64_t fd, bool writes)
{
	AUTO_FREE char *path = descriptor_path(copy, fd);
	AUTO_FREE char *inherited = descriptor_path(parent, fd);
	char name[PATH_MAX] = "";

	if (is_stateless(path) || (!writes && !file_is_same(path, inherited)) ||
	    readlink(path, name, sizeof(name) - 1) < 0)
		return NULL;
	return xasprintf("%s %s", writes ? "writes to" : "reads from",
			 name[0] == '/' ? name : "a pipe or socket");
}

/* Merely opening a device or a pipe can have an effect. */
static char *check_open(pid_t copy, const struct syscall *call)
{
	AUTO_FREE char *memory_path = xasprintf("/proc/%d/mem", copy);
	AUTO_CLOSE int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
	char name[PATH_MAX] = "";
	struct stat info;

	if (pread(memory, name, sizeof(name) - 1, (off_t)call->args[1]) <= 0)
		return xstrdup("opens a file");

	AUTO_FREE char *folder = name[0] == '/' ? xasprintf("/proc/%d/root", copy) :
				 (int)call->args[0] == AT_FDCWD ?
						  xasprintf("/proc/%d/cwd", copy) :
						  descriptor_path(copy, call->args[0]);
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	if (is_stateless(path))
		return NULL;
	if (call->args[2] & (O_ACCMODE | O_CREAT | O_TRUNC))
		return xasprintf("opens %s for writing", name);
	if (strncmp(name, "/dev/", 5) != 0 &&
	    (stat(path, &info) || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
		return NULL;
	return xasprintf("opens %s", name);
}

static bool arguments_are_safe(enum rule rule, const uint64_t *args)
{
	switch (rule) {
	case RULE_ALWAYS:
		return true;
	case RULE_MMAP:
		return !(args[3] & MAP_SHARED) || (args[3] & MAP_ANONYMOUS);
	case RULE_FUTEX:
		return (int)args[1] == FUTEX_WAKE_PRIVATE;
	case RULE_IOCTL:
		return (unsigned int)args[1] == TCGETS || (unsigned int)args[1] == TIOCGWINSZ;
	case RULE_FCNTL:
		return (int)args[1] == F_GETFL || (int)args[1] == F_GETFD ||
		       (int)args[1] == F_SETFD;
	case RULE_PRLIMIT:
		return !(int)args[0];
	default:
		return false;
	}
}

char *isolation_breach(pid_t parent, pid_t copy, const struct syscall *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_calls); i++) {
		const struct known_call *known = &known_calls[i];

		if (known->number != call->number)
			continue;
		if (known->rule == RULE_READ || known->rule == RULE_WRITE)
			return check_transfer(parent, copy, call->args[0],
					      known->rule == RULE_WRITE);
		if (known->rule == RULE_OPEN)
			return check_open(copy, call);
		if (arguments_are_safe(known->rule, call->args))
			return NULL;
		if (known->rule == RULE_MMAP)
			return xstrdup("makes a shared mapping of a file");
		return xasprintf("calls %s()", known->name);
	}
	return xasprintf("makes system call %ld", call->number);
}
