/* Sets software breakpoints (trap instructions) in the target's code, and steps over them. */
#pragma once

#include "ptrace/tracee.h"

/*
 * Returns the breakpoint at @address, or NULL. Disarmed breakpoints stay in the list, since another
 * thread may have hit one and not yet reported it.
 */
struct breakpoint *breakpoint_find(const struct tracee *tracee, remote_addr address);
bool breakpoint_is_armed(const struct tracee *tracee, remote_addr address);
FALLIBLE breakpoint_arm(struct tracee *tracee, remote_addr address);
FALLIBLE breakpoint_disarm(struct tracee *tracee, remote_addr address);
/* Arms a breakpoint at @address, and turns it into a jump @to one of arch_jump_targets(). */
FALLIBLE breakpoint_add_jump(struct tracee *tracee, remote_addr address, remote_addr to);
/* Turns that jump back into an armed breakpoint. */
FALLIBLE breakpoint_remove_jump(struct tracee *tracee, remote_addr address);
/* Returns whether a SIGTRAP or SIGILL at its address came from @breakpoint, and not the program. */
bool breakpoint_has_raised(const struct breakpoint *breakpoint, int signal);
/* Removes from a forked @child the traps that it inherited from @parent. */
void breakpoint_clear_child(const struct tracee *parent, const struct tracee *child);
/* Single-steps a thread. If it reports something else first, that is kept for the next wait. */
FALLIBLE breakpoint_step_unmasked(struct tracee *tracee, pid_t tid);
/* Single-steps like breakpoint_step_unmasked(), with the thread's signals blocked meanwhile. */
FALLIBLE breakpoint_step(struct tracee *tracee, pid_t tid);
/* Steps a thread over the armed breakpoint at its pc. Other threads can miss it meanwhile. */
FALLIBLE breakpoint_step_over(struct tracee *tracee, pid_t tid, remote_addr address);
