/* Trap instructions in the target's code. */
#pragma once

#include "ptrace/tracee.h"

/* A disarmed breakpoint is remembered, since another thread may have hit it and not reported. */
struct breakpoint *breakpoint_find(const struct tracee *tracee, remote_addr address);
bool breakpoint_is_armed(const struct tracee *tracee, remote_addr address);
FALLIBLE breakpoint_arm(struct tracee *tracee, remote_addr address);
FALLIBLE breakpoint_disarm(struct tracee *tracee, remote_addr address);
FALLIBLE breakpoint_disarm_all(struct tracee *tracee);
/* Removes from a forked @child the traps that it inherited from @parent. */
void breakpoint_clear_child(const struct tracee *parent, const struct tracee *child);
/* Runs one instruction, unless other news comes first, which is kept for the next wait. */
FALLIBLE breakpoint_step_at_once(struct tracee *tracee, pid_t tid);
/* The same, while signals wait. */
FALLIBLE breakpoint_step(struct tracee *tracee, pid_t tid);
/* Moves a thread past the armed breakpoint that it stands at. Meanwhile others can miss it. */
FALLIBLE breakpoint_step_over(struct tracee *tracee, pid_t tid, remote_addr address);
