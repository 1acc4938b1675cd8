#include "ptrace/sigtrap.h"

#include "ptrace/remote_call.h"
#include "util/file.h"

#define TRAP_BIT SIGNAL_BIT(SIGTRAP)
#define MOST_SIGNALS 48

bool sigtrap_mask_was_full(uint64_t mask)
{
	/* A program that leaves the other faults open leaves SIGTRAP open too. */
	return __builtin_popcountll(mask) > MOST_SIGNALS && (mask & SIGNAL_BIT(SIGFPE));
}

void sigtrap_block_again(pid_t tid)
{
	uint64_t mask = tracee_mask(tid);

	if (sigtrap_mask_was_full(mask))
		tracee_set_mask(tid, mask | TRAP_BIT);
}

/* Returns whether the process has a SIGTRAP handler, or true if /proc does not say. */
static bool is_caught(pid_t tid)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", tid);
	const char *caught = file_field(status, "SigCgt");

	return !caught || (strtoull(caught, NULL, 16) & TRAP_BIT);
}

static struct error *restore(const struct sigtrap *saved, struct tracee *tracee,
			     const struct event *event)
{
	remote_addr spare = remote_spare_stack(&event->regs);
	struct syscall call = { SYS_rt_sigaction,
				.args = { SIGTRAP, spare, 0, sizeof(saved->mask) } };

	TRY(tracee_write(tracee, spare, saved, sizeof(*saved)));
	TRY(remote_syscall(tracee, event->tid, &call, "restore the target's SIGTRAP handler"));
	tracee_set_mask(event->tid, tracee_mask(event->tid) | TRAP_BIT);
	return NULL;
}

struct error *sigtrap_follow(struct sigtrap *saved, struct tracee *tracee,
			     const struct event *event)
{
	const struct syscall *call = &event->syscall;

	if (event->kind == EVENT_SYSCALL_ENTRY && call->number == SYS_rt_sigaction &&
	    call->args[0] == SIGTRAP && call->args[1] &&
	    !tracee_task(tracee, event->tid)->is_vfork_child) {
		error_free(tracee_read(tracee, call->args[1], saved, sizeof(*saved)));
		if (saved->handler == (uintptr_t)SIG_IGN)
			saved->handler = 0;
	}
	if (event->kind == EVENT_EXEC || (event->kind == EVENT_SIGNAL && event->value == SIGTRAP &&
					  (saved->flags & SA_RESETHAND)))
		saved->handler = 0;
	if (event->kind != EVENT_BREAKPOINT || !saved->handler || is_caught(event->tid))
		return NULL;
	return restore(saved, tracee, event);
}
