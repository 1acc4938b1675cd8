#include "ptrace/breakpoint.h"

#include <sys/ptrace.h>

#include "arch/clock_stub.h"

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
		memcpy(breakpoint->jump, arch_trap, ARCH_TRAP_BYTES);
	}
	if (breakpoint->armed)
		return NULL;
	TRY(tracee_read(tracee, address, breakpoint->saved, ARCH_TRAP_BYTES));
	TRY(tracee_write(tracee, address, arch_trap, ARCH_TRAP_BYTES));
	breakpoint->armed = true;
	return NULL;
}

/*
 * Puts the original code back if the trap is still there. Its library may have been unloaded, and
 * other code may have taken its place.
 */
static struct error *restore(const struct tracee *tracee, const struct breakpoint *breakpoint)
{
	unsigned char code[ARCH_TRAP_BYTES];

	if (pread(tracee->memory, code, sizeof(code), (off_t)breakpoint->address) != sizeof(code) ||
	    (memcmp(code, arch_trap, sizeof(code)) != 0 &&
	     memcmp(code, breakpoint->jump, sizeof(code)) != 0))
		return NULL;
	return tracee_write(tracee, breakpoint->address, breakpoint->saved, sizeof(code));
}

struct error *breakpoint_disarm(struct tracee *tracee, remote_addr address)
{
	struct breakpoint *breakpoint = breakpoint_find(tracee, address);

	if (!breakpoint || !breakpoint->armed)
		return NULL;
	breakpoint->armed = false;
	return restore(tracee, breakpoint);
}

/* Arms a breakpoint, and then puts a @piece of a jump in place of its trap. */
static struct error *write_piece(struct tracee *tracee, remote_addr address,
				 const unsigned char *piece)
{
	TRY(breakpoint_arm(tracee, address));
	if (memcmp(piece, arch_trap, ARCH_TRAP_BYTES) == 0)
		return NULL;
	memcpy(breakpoint_find(tracee, address)->jump, piece, ARCH_TRAP_BYTES);
	return tracee_write(tracee, address, piece, ARCH_TRAP_BYTES);
}

/*
 * Other threads may be running this code. Traps go in by ascending address and come out in the
 * opposite order, so no thread sees an instruction of which only a later byte has changed.
 */
struct error *breakpoint_add_jump(struct tracee *tracee, remote_addr address, remote_addr to)
{
	unsigned char code[ARCH_JUMP_BYTES];

	arch_make_jump(code, address, to);
	TRY(breakpoint_arm(tracee, address));
	for (size_t at = ARCH_TRAP_BYTES; at < sizeof(code); at += ARCH_TRAP_BYTES)
		TRY(write_piece(tracee, address + at, code + at));
	return write_piece(tracee, address, code);
}

struct error *breakpoint_remove_jump(struct tracee *tracee, remote_addr address)
{
	TRY(tracee_write(tracee, address, arch_trap, ARCH_TRAP_BYTES));
	for (size_t at = ARCH_JUMP_BYTES - ARCH_TRAP_BYTES; at; at -= ARCH_TRAP_BYTES)
		TRY(breakpoint_disarm(tracee, address + at));
	return NULL;
}

bool breakpoint_has_raised(const struct breakpoint *breakpoint, int signal)
{
	if (signal == SIGILL)
		return arch_jump_piece_is_illegal(breakpoint->jump) &&
		       !arch_jump_piece_is_illegal(breakpoint->saved);
	return breakpoint->armed || memcmp(breakpoint->saved, arch_trap, ARCH_TRAP_BYTES) != 0;
}

void breakpoint_clear_child(const struct tracee *parent, const struct tracee *child)
{
	/* Include the disarmed breakpoints, which may have been armed at the time of the fork. */
	vec_each(breakpoint, &parent->breakpoints)
		error_free(restore(child, breakpoint));
}

struct error *breakpoint_step_unmasked(struct tracee *tracee, pid_t tid)
{
	struct wait_status wait_status;

	do {
		tracee_resume_task(tracee, tid, PTRACE_SINGLESTEP);
		TRY(tracee_wait(tracee, &tid, &wait_status));
	} while (wait_status.kind == WAIT_STATUS_PAUSED);
	if (wait_status.kind != WAIT_STATUS_SIGNAL || wait_status.value != SIGTRAP)
		tracee_put_back(tracee, tid, wait_status);
	return NULL;
}

struct error *breakpoint_step(struct tracee *tracee, pid_t tid)
{
	uint64_t mask = tracee_block_signals(tid), blocked = tracee_mask(tid);

	TRY(breakpoint_step_unmasked(tracee, tid));
	/* If the mask has changed, the instruction was a system call that set it, so keep it. */
	if (tracee_mask(tid) == blocked)
		tracee_set_mask(tid, mask);
	return NULL;
}

struct error *breakpoint_step_over(struct tracee *tracee, pid_t tid, remote_addr address)
{
	TRY(breakpoint_disarm(tracee, address));
	TRY(breakpoint_step(tracee, tid));
	return tracee->reaped ? NULL : breakpoint_arm(tracee, address);
}

bool breakpoint_is_armed(const struct tracee *tracee, remote_addr address)
{
	const struct breakpoint *breakpoint = breakpoint_find(tracee, address);

	return breakpoint && breakpoint->armed;
}
