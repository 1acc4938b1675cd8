#include "tracee/breakpoint.h"

#include <sys/ptrace.h>

struct breakpoint *breakpoint_find(const struct tracee *tracee, remote_addr address)
{
	vec_each(breakpoint, &tracee->breakpoints) {
		if (breakpoint->address == address)
			return breakpoint;
	}
	return NULL;
}

struct error *breakpoint_arm(struct tracee *tracee, remote_addr address)
{
	struct breakpoint *breakpoint = breakpoint_find(tracee, address);

	if (!breakpoint) {
		vec_push(&tracee->breakpoints, .address = address);
		breakpoint = &tracee->breakpoints.at[tracee->breakpoints.count - 1];
	}
	if (breakpoint->armed)
		return NULL;
	TRY(tracee_read(tracee, address, breakpoint->saved, ARCH_TRAP_BYTES));
	TRY(tracee_write(tracee, address, arch_trap, ARCH_TRAP_BYTES));
	breakpoint->armed = true;
	return NULL;
}

struct error *breakpoint_disarm(struct tracee *tracee, remote_addr address)
{
	struct breakpoint *breakpoint = breakpoint_find(tracee, address);

	if (!breakpoint || !breakpoint->armed)
		return NULL;
	breakpoint->armed = false;
	return tracee_write(tracee, address, breakpoint->saved, ARCH_TRAP_BYTES);
}

struct error *breakpoint_disarm_all(struct tracee *tracee)
{
	vec_each(breakpoint, &tracee->breakpoints)
		TRY(breakpoint_disarm(tracee, breakpoint->address));
	return NULL;
}

void breakpoint_clear_child(const struct tracee *parent, const struct tracee *child)
{
	/* One that is disarmed now may have been armed at the fork, or be in code that has gone. */
	vec_each(breakpoint, &parent->breakpoints) {
		unsigned char code[ARCH_TRAP_BYTES];
		struct error *error = tracee_read(child, breakpoint->address, code, sizeof(code));

		if (!error && memcmp(code, arch_trap, sizeof(code)) == 0)
			error = tracee_write(child, breakpoint->address, breakpoint->saved,
					     sizeof(code));
		error_free(error);
	}
}

struct error *breakpoint_step_over(struct tracee *tracee, pid_t tid, remote_addr address)
{
	uint64_t mask = tracee_block_signals(tid);
	struct news news;

	TRY(breakpoint_disarm(tracee, address));
	do {
		tracee_resume_task(tracee, tid, PTRACE_SINGLESTEP);
		TRY(tracee_wait(tracee, &tid, &news));
	} while (news.kind == NEWS_PAUSED);
	tracee_set_mask(tid, mask);

	/* Anything but the step's own trap is put back for the caller's next wait. */
	if (news.kind != NEWS_SIGNAL || news.value != SIGTRAP) {
		tracee_add_task(tracee, tid, false);
		tracee_task(tracee, tid)->news = news;
	}
	return tracee->reaped ? NULL : breakpoint_arm(tracee, address);
}
