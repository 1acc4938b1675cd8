#include "tracee/interruption.h"

#include <errno.h>
#include <sys/syscall.h>

#include "tracee/tracee.h"

/* The kernel's own code for: fail with EINTR if a handler runs, and otherwise start again. */
#define ERESTARTNOHAND 514

/* These fail even when no handler runs (signal(7)), and have had no effect then. */
static bool fails_when_stopped(long number)
{
	switch (number) {
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
	case SYS_epoll_pwait2:
#endif
	case SYS_epoll_pwait:
	case SYS_rt_sigtimedwait:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_io_getevents:
	case SYS_io_uring_enter:
	case SYS_read:
	case SYS_readv:
	case SYS_write:
	case SYS_writev:
	case SYS_accept:
	case SYS_accept4:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_sendto:
	case SYS_sendmsg:
		return true;
	default:
		return false;
	}
}

static bool restart(pid_t tid, long number, struct regs *regs)
{
	if (arch_syscall_result(regs) != -EINTR || !fails_when_stopped(number))
		return false;
	arch_set_syscall_result(regs, -ERESTARTNOHAND);

	struct error *error = tracee_set_regs(tid, regs);
	bool done = !error;

	error_free(error);
	return done;
}

/* This fails only for a thread that has been killed. */
static bool get_regs(pid_t tid, struct regs *regs)
{
	struct error *error = tracee_get_regs(tid, regs);
	bool done = !error;

	error_free(error);
	return done;
}

bool interruption_hide_at_exit(pid_t tid, const struct syscall *call)
{
	struct regs regs;

	return call->result == -EINTR && get_regs(tid, &regs) && restart(tid, call->number, &regs);
}

void interruption_hide_at_signal(pid_t tid)
{
	struct regs regs;

	if (get_regs(tid, &regs))
		restart(tid, arch_interrupted_syscall(&regs), &regs);
}
