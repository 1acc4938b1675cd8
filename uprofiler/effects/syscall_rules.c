#include "effects/syscall_rules.h"

#include <sys/syscall.h>

#include "util/alloc.h"

#define RULE(call, rule_kind, ...)                                       \
	{                                                                \
		SYS_##call, #call, .kind = RULE_##rule_kind, __VA_ARGS__ \
	}
/* Since Linux 5.1, a new call has the same number everywhere. Older headers lack the names. */
#define NUMBERED(number, call, rule_kind, ...)                       \
	{                                                            \
		number, #call, .kind = RULE_##rule_kind, __VA_ARGS__ \
	}
/* For the *at() calls, whose first two arguments are a directory's descriptor and a path. */
#define AT .argument = 1, .path = PATH_AT

/* clang-format off */
const struct syscall_rule syscall_rules[] = {
	/* Memory, time, signal handling and the settings of the process itself. */
	RULE(brk, HARMLESS), RULE(munmap, HARMLESS), RULE(mremap, HARMLESS),
	RULE(mincore, HARMLESS), RULE(msync, HARMLESS), RULE(mlock, HARMLESS),
	RULE(mlock2, HARMLESS), RULE(munlock, HARMLESS), RULE(mlockall, HARMLESS),
	RULE(munlockall, HARMLESS), RULE(mbind, HARMLESS), RULE(set_mempolicy, HARMLESS),
	RULE(get_mempolicy, HARMLESS), RULE(membarrier, HARMLESS), RULE(pkey_alloc, HARMLESS),
	RULE(pkey_free, HARMLESS), RULE(clock_gettime, CLOCK), RULE(clock_getres, HARMLESS),
	RULE(gettimeofday, HARMLESS), RULE(nanosleep, HARMLESS), RULE(clock_nanosleep, HARMLESS),
	RULE(restart_syscall, HARMLESS), RULE(sched_yield, HARMLESS),
	RULE(sched_getaffinity, HARMLESS), RULE(sched_getscheduler, HARMLESS),
	RULE(sched_getparam, HARMLESS), RULE(sched_getattr, HARMLESS),
	RULE(sched_get_priority_max, HARMLESS), RULE(sched_get_priority_min, HARMLESS),
	RULE(sched_rr_get_interval, HARMLESS), RULE(getpriority, HARMLESS),
	RULE(ioprio_get, HARMLESS), RULE(getcpu, HARMLESS), RULE(getrandom, HARMLESS),
	RULE(rt_sigaction, HARMLESS), RULE(rt_sigprocmask, HARMLESS), RULE(rt_sigreturn, HARMLESS),
	RULE(rt_sigpending, HARMLESS), RULE(sigaltstack, HARMLESS), RULE(getuid, HARMLESS),
	RULE(geteuid, HARMLESS), RULE(getgid, HARMLESS), RULE(getegid, HARMLESS),
	RULE(getresuid, HARMLESS), RULE(getresgid, HARMLESS), RULE(getgroups, HARMLESS),
	RULE(getppid, HARMLESS), RULE(getpgid, HARMLESS), RULE(getsid, HARMLESS),
	RULE(capget, HARMLESS), RULE(uname, HARMLESS), RULE(sysinfo, HARMLESS),
	RULE(getrusage, PROCESS), RULE(getrlimit, HARMLESS), RULE(setrlimit, HARMLESS),
	RULE(times, PROCESS), RULE(umask, HARMLESS), RULE(personality, HARMLESS),
	RULE(set_tid_address, HARMLESS), RULE(set_robust_list, HARMLESS),
	RULE(get_robust_list, HARMLESS), RULE(rseq, HARMLESS), RULE(exit, HARMLESS),
	RULE(exit_group, HARMLESS),
	NUMBERED(450, set_mempolicy_home_node, HARMLESS), NUMBERED(453, map_shadow_stack, HARMLESS),
	NUMBERED(457, statmount, HARMLESS), NUMBERED(458, listmount, HARMLESS),
	NUMBERED(459, lsm_get_self_attr, HARMLESS), NUMBERED(461, lsm_list_modules, HARMLESS),
	NUMBERED(462, mseal, HARMLESS), NUMBERED(471, rseq_slice_yield, HARMLESS),

	/* These only look at a descriptor, or make a new one. */
	RULE(getcwd, HARMLESS), RULE(fchdir, HARMLESS), RULE(fstat, HARMLESS),
	RULE(fstatfs, HARMLESS), RULE(fgetxattr, HARMLESS), RULE(flistxattr, HARMLESS),
	RULE(pread64, HARMLESS), RULE(preadv, HARMLESS), RULE(fadvise64, HARMLESS),
	RULE(readahead, HARMLESS), RULE(fsync, HARMLESS), RULE(fdatasync, HARMLESS),
	RULE(sync_file_range, HARMLESS), RULE(close, HARMLESS), RULE(pipe2, HARMLESS),
	RULE(eventfd2, HARMLESS), RULE(epoll_create1, HARMLESS), RULE(timerfd_create, HARMLESS),
	RULE(timerfd_gettime, HARMLESS), RULE(inotify_init1, HARMLESS),
	RULE(memfd_create, HARMLESS), RULE(socket, HARMLESS), RULE(getsockname, HARMLESS),
	RULE(getpeername, HARMLESS),
	NUMBERED(436, close_range, HARMLESS), NUMBERED(434, pidfd_open, HARMLESS),
	NUMBERED(451, cachestat, HARMLESS),

	/* A fork would get other answers from these than the program does. */
	RULE(getpid, PROCESS), RULE(gettid, PROCESS), RULE(execve, PROCESS),
	RULE(execveat, PROCESS), RULE(wait4, PROCESS), RULE(waitid, PROCESS), RULE(setsid, PROCESS),
	RULE(setpgid, PROCESS), RULE(getitimer, PROCESS), RULE(setitimer, PROCESS),
	RULE(timer_create, PROCESS), RULE(timer_settime, PROCESS), RULE(timer_gettime, PROCESS),
	RULE(timer_getoverrun, PROCESS), RULE(timer_delete, PROCESS), RULE(rt_sigsuspend, PROCESS),
	RULE(rt_sigtimedwait, PROCESS), RULE(ppoll, PROCESS), RULE(pselect6, PROCESS),
	RULE(prctl, PROCESS), RULE(seccomp, PROCESS), RULE(setuid, PROCESS), RULE(setgid, PROCESS),
	RULE(setreuid, PROCESS), RULE(setregid, PROCESS), RULE(setresuid, PROCESS),
	RULE(setresgid, PROCESS), RULE(setfsuid, PROCESS), RULE(setfsgid, PROCESS),
	RULE(setgroups, PROCESS), RULE(capset, PROCESS),
	NUMBERED(449, futex_waitv, PROCESS), NUMBERED(454, futex_wake, PROCESS),
	NUMBERED(455, futex_wait, PROCESS), NUMBERED(456, futex_requeue, PROCESS),

	RULE(futex, FUTEX), RULE(mprotect, MPROTECT), RULE(pkey_mprotect, MPROTECT),
	RULE(madvise, MADVISE), RULE(clone, CLONE), NUMBERED(435, clone3, CLONE3),
	RULE(kill, SIGNAL, .second = 1), RULE(tkill, SIGNAL, .second = 1),
	RULE(tgkill, SIGNAL, .second = 2), RULE(rt_sigqueueinfo, SIGNAL, .second = 1),
	RULE(rt_tgsigqueueinfo, SIGNAL, .second = 2),
	RULE(prlimit64, OWN_TASK), RULE(sched_setaffinity, OWN_TASK),
	RULE(sched_setscheduler, OWN_TASK), RULE(sched_setparam, OWN_TASK),
	RULE(sched_setattr, OWN_TASK), RULE(move_pages, OWN_TASK),
	RULE(setpriority, OWN_TASK, .argument = 1), RULE(ioprio_set, OWN_TASK, .argument = 1),

	RULE(read, READ), RULE(readv, READ), RULE(preadv2, READ), RULE(lseek, READ),
	RULE(getdents64, READ), RULE(epoll_pwait, READ),
	NUMBERED(441, epoll_pwait2, READ),
	RULE(write, WRITE), RULE(pwrite64, WRITE),
	RULE(writev, WRITEV), RULE(pwritev, WRITEV), RULE(pwritev2, WRITEV),
	RULE(ftruncate, CHANGE), RULE(fallocate, CHANGE), RULE(epoll_ctl, CHANGE),
	RULE(timerfd_settime, CHANGE), RULE(signalfd4, CHANGE), RULE(inotify_add_watch, CHANGE),
	RULE(inotify_rm_watch, CHANGE), RULE(getsockopt, CHANGE), RULE(setsockopt, CHANGE),
	RULE(shutdown, CHANGE), RULE(vmsplice, CHANGE),
	RULE(sendfile, TRANSFER, .second = 1), RULE(tee, TRANSFER, .argument = 1),
	RULE(splice, TRANSFER, .argument = 2), RULE(copy_file_range, TRANSFER, .argument = 2),
	RULE(fchmod, FILE_METADATA), RULE(fchown, FILE_METADATA), RULE(fsetxattr, FILE_METADATA),
	RULE(fremovexattr, FILE_METADATA), RULE(flock, FILE_METADATA),
	RULE(dup, DUP), RULE(dup3, DUP), RULE(fcntl, FCNTL), RULE(ioctl, IOCTL),
	RULE(mmap, MMAP, .argument = 4), RULE(socketpair, SOCKETPAIR), RULE(connect, CONNECT),
	RULE(sendto, SENDTO), RULE(sendmsg, SENDMSG),
	RULE(recvfrom, RECEIVE), RULE(recvmsg, RECEIVE), RULE(recvmmsg, RECEIVE),

	RULE(newfstatat, LOOKUP, AT, .flags = 3), RULE(statx, LOOKUP, AT, .flags = 2),
	RULE(faccessat, LOOKUP, AT), NUMBERED(439, faccessat2, LOOKUP, AT, .flags = 3),
	RULE(readlinkat, LOOKUP, AT | PATH_NOFOLLOW), RULE(statfs, LOOKUP), RULE(chdir, LOOKUP),
	RULE(getxattr, LOOKUP), RULE(lgetxattr, LOOKUP, .path = PATH_NOFOLLOW),
	RULE(listxattr, LOOKUP), RULE(llistxattr, LOOKUP, .path = PATH_NOFOLLOW),
	RULE(openat, OPEN, AT, .flags = 2), NUMBERED(437, openat2, OPENAT2),
	RULE(mkdirat, CREATE, AT), RULE(symlinkat, CREATE, .argument = 2, .path = PATH_AT),
	RULE(unlinkat, REMOVE, AT, .flags = 2), RULE(truncate, TRUNCATE),
	RULE(renameat, RENAME, AT, .second = 3), RULE(renameat2, RENAME, AT, .second = 3, .flags = 4),
	RULE(linkat, LINK, AT, .second = 3, .flags = 4),
	RULE(fchmodat, PATH_METADATA, AT), NUMBERED(452, fchmodat2, PATH_METADATA, AT, .flags = 3),
	RULE(fchownat, PATH_METADATA, AT, .flags = 4), RULE(utimensat, PATH_METADATA, AT, .flags = 3),
	RULE(setxattr, PATH_METADATA), RULE(lsetxattr, PATH_METADATA, .path = PATH_NOFOLLOW),
	RULE(removexattr, PATH_METADATA), RULE(lremovexattr, PATH_METADATA, .path = PATH_NOFOLLOW),
	NUMBERED(464, getxattrat, LOOKUP, AT, .flags = 2), NUMBERED(465, listxattrat, LOOKUP, AT, .flags = 2),
	NUMBERED(463, setxattrat, PATH_METADATA, AT, .flags = 2),
	NUMBERED(466, removexattrat, PATH_METADATA, AT, .flags = 2),
	NUMBERED(468, file_getattr, LOOKUP, AT, .flags = 4),
	NUMBERED(469, file_setattr, PATH_METADATA, AT, .flags = 4),

	RULE(bind, FORBIDDEN), RULE(listen, FORBIDDEN), RULE(accept, FORBIDDEN),
	RULE(accept4, FORBIDDEN), RULE(sendmmsg, FORBIDDEN), RULE(shmget, FORBIDDEN),
	RULE(shmat, FORBIDDEN), RULE(shmctl, FORBIDDEN), RULE(semget, FORBIDDEN),
	RULE(semop, FORBIDDEN), RULE(semtimedop, FORBIDDEN), RULE(semctl, FORBIDDEN),
	RULE(msgget, FORBIDDEN), RULE(msgsnd, FORBIDDEN), RULE(msgrcv, FORBIDDEN),
	RULE(msgctl, FORBIDDEN), RULE(mq_open, FORBIDDEN), RULE(mq_unlink, FORBIDDEN),
	RULE(mq_timedsend, FORBIDDEN), RULE(mq_timedreceive, FORBIDDEN), RULE(io_setup, FORBIDDEN),
	RULE(io_submit, FORBIDDEN), RULE(mknodat, FORBIDDEN), RULE(mount, FORBIDDEN),
	RULE(unshare, FORBIDDEN), RULE(chroot, FORBIDDEN), RULE(ptrace, FORBIDDEN),
	RULE(perf_event_open, FORBIDDEN), RULE(bpf, FORBIDDEN),
	NUMBERED(425, io_uring_setup, FORBIDDEN), NUMBERED(426, io_uring_enter, FORBIDDEN),

#ifdef SYS_fork
	/* The older calls that only x86-64 has. */
	RULE(time, HARMLESS), RULE(arch_prctl, HARMLESS), RULE(getpgrp, HARMLESS),
	RULE(pipe, HARMLESS), RULE(eventfd, HARMLESS), RULE(epoll_create, HARMLESS),
	RULE(inotify_init, HARMLESS),
	NUMBERED(335, uretprobe, HARMLESS), NUMBERED(336, uprobe, HARMLESS),
	RULE(fork, PROCESS), RULE(vfork, PROCESS), RULE(alarm, PROCESS), RULE(pause, PROCESS),
	RULE(poll, PROCESS), RULE(select, PROCESS),
	RULE(getdents, READ), RULE(epoll_wait, READ), RULE(signalfd, CHANGE), RULE(dup2, DUP),
	RULE(stat, LOOKUP), RULE(lstat, LOOKUP, .path = PATH_NOFOLLOW), RULE(access, LOOKUP),
	RULE(readlink, LOOKUP, .path = PATH_NOFOLLOW), RULE(open, OPEN, .flags = 1), RULE(creat, OPEN),
	RULE(mkdir, CREATE), RULE(symlink, CREATE, .argument = 1), RULE(unlink, REMOVE),
	RULE(rmdir, REMOVE), RULE(rename, RENAME, .second = 1), RULE(link, LINK, .second = 1),
	RULE(chmod, PATH_METADATA), RULE(chown, PATH_METADATA), RULE(utime, PATH_METADATA),
	RULE(lchown, PATH_METADATA, .path = PATH_NOFOLLOW), RULE(utimes, PATH_METADATA),
	RULE(futimesat, PATH_METADATA, AT),
#endif
};
/* clang-format on */

const size_t syscall_rule_count = ARRAY_SIZE(syscall_rules);

const struct syscall_rule *syscall_rule_find(long number)
{
	for (size_t i = 0; i < syscall_rule_count; i++) {
		if (syscall_rules[i].number == number)
			return &syscall_rules[i];
	}
	return NULL;
}
