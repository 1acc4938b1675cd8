#include "ptrace/sigtrap.h"

#include "ptrace/remote.h"
#include "util/file.h"

#define TRAP_BIT (1ULL << (SIGTRAP - 1))

static bool is_caught(pid_t tid)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", tid);
	const char *caught = file_field(status, "SigCgt");

	return !caught || (strtoull(caught, NULL, 16) & TRAP_BIT);
}

static struct error *restore(const struct sigtrap *own, struct tracee *tracee,
			     const struct event *event)
{
	remote_addr spare = remote_spare_stack(&event->regs);
	struct syscall call = { SYS_rt_sigaction,
				.args = { SIGTRAP, spare, 0, sizeof(own->mask) } };

	TRY(tracee_write(tracee, spare, own, sizeof(*own)));
	TRY(remote_syscall(tracee, event->tid, &call, "restore the target's SIGTRAP handler"));
	tracee_set_mask(event->tid, tracee_mask(event->tid) | TRAP_BIT);
	return NULL;
}

struct error *sigtrap_follow(struct sigtrap *own, struct tracee *tracee, const struct event *event)
{
	const struct syscall *call = &event->syscall;

	if (event->kind == EVENT_SYSCALL_ENTRY && call->number == SYS_rt_sigaction &&
	    call->args[0] == SIGTRAP && call->args[1] && !tracee_task(tracee, event->tid)->guest) {
		error_free(tracee_read(tracee, call->args[1], own, sizeof(*own)));
		if (own->handler == (uintptr_t)SIG_IGN)
			own->handler = 0;
	}
	if (event->kind == EVENT_EXEC ||
	    (event->kind == EVENT_SIGNAL && event->value == SIGTRAP && (own->flags & SA_RESETHAND)))
		own->handler = 0;
	if (event->kind != EVENT_BREAKPOINT || !own->handler || is_caught(event->tid))
		return NULL;
	return restore(own, tracee, event);
}
