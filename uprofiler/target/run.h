/*
 * One process of the target, taken from call to call of the function. Only outermost calls count:
 * while one is in progress, recursion and other threads enter the function unseen.
 */
#pragma once

#include "memmap/layout.h"
#include "ptrace/event.h"
#include "ptrace/sigtrap.h"
#include "target/target.h"
#include "util/warning.h"

#define RUN_NO_LIMIT UINT64_MAX

/* Somebody else with traps in the run. It hears of every trap, and moves threads past its own. */
struct run_guest {
	struct error *(*on_trap)(void *context, const struct event *event);
	void *context;
};

/* All zeroes is no run. */
struct run {
	struct target *target;
	struct tracee tracee;
	struct layout layout;
	entry_list entries; /* of the function and its clones */
	/* For a function that came with dlopen: the loader's hook, and where the library lies. */
	remote_addr hook, bias;
	VEC(struct nonlocal_exit) nonlocal_exits;
	bool nonlocal_exits_known;
	struct sigtrap sigtrap;
	const struct run_guest *guest; /* or NULL */
	uint64_t wanted_call;
	uint64_t calls; /* entered so far */

	/* The current call, or the last one. */
	bool in_call;
	pid_t tid;
	remote_addr goroutine; /* or 0 */
	struct regs entry;
	struct return_site site;
	int64_t height; /* of the stack after the return */

	/* How often a call other than this one may still be stepped past its return address. */
	uint64_t steps_left;
	uint64_t grace_ns; /* granted beyond --timeout */
	bool untraced; /* so that nothing is known of its calls */
	bool replaced; /* by exec */
	struct event end; /* EVENT_NONE while the process lives */
};

/* Sees the system calls and signals of a call, and can end it with an error. */
struct run_observer {
	struct error *(*notice)(void *context, const struct event *event,
				const struct syscall_ranges *reach);
	void *context;
};

/* Makes @copy a fork of @run, which stands at an entry. */
FALLIBLE run_fork(struct run *run, struct run *copy);
/* Kills the process, but lets the real run end by itself first. */
void run_deinit(struct run *run);
/* Stops tracing the process, unless it has ended. */
FALLIBLE run_detach(struct run *run, uint64_t deadline_ns);
/* Makes a process that stands at a breakpoint exit with @status. */
void run_exit(struct run *run, int status);
/* At an entry, lets threads that have just started get to their first wait. */
FALLIBLE run_settle_threads(struct run *run);

/* Grants the run the whole of --timeout from now. */
void run_renew_deadline(struct run *run);
void run_extend_deadline(struct run *run, uint64_t grace_ns);

uint64_t run_last_call(const struct run *run);
/* Whether @event is of the thread, or the goroutine, that makes the current call. */
bool run_owns(const struct run *run, const struct event *event);
/* Rises as that thread's stack unwinds. It is @sp in a form that holds when Go moves the stack. */
int64_t run_height(const struct run *run, remote_addr sp);
/* Whether that thread's @sp belongs to the function's caller, or to a frame further out. */
bool run_is_outside(const struct run *run, remote_addr sp);
/* Where the function returns to at whose entry @event stands. */
FALLIBLE run_find_caller(const struct run *run, const struct event *event,
			 struct return_site *site);
/* Moves the thread of @event past its trap, which the current call cannot miss meanwhile. */
FALLIBLE run_step_past(struct run *run, const struct event *event);

/* Notes in the target if a thread may use the helper's core. */
void run_check_cores(struct run *run);

/* Whether the run itself uses a trap at @address, now or between calls. */
bool run_has_trap(const struct run *run, remote_addr address);
/* Keeps the layout up to date on the way. @observer may be NULL. */
FALLIBLE run_to_breakpoint(struct run *run, const struct run_observer *observer,
			   struct event *event);
FALLIBLE run_to_entry(struct run *run, const struct run_observer *observer);
/* Completes the layout at an entry. @maps is the kernel's view, with details. */
FALLIBLE run_settle_layout(struct run *run, struct maps *maps);
/*
 * Has the call return to bbprof's own code and not to the program's, which other calls may pass
 * through. The run cannot go on after that call.
 */
FALLIBLE run_use_own_caller(struct run *run);
/* Or out of the call by an escape. The tracee's stopwatch then holds the call's time. @observer may
 * be NULL. */
FALLIBLE run_to_return(struct run *run, const struct run_observer *observer);

/* These say where the run stood when it ended, and when @error is a timeout. */
NEVER_NULL FALLIBLE run_explain_end(const struct run *run, const struct event *event);
FALLIBLE run_explain_timeout(const struct run *run, struct error *error);
void run_warn_of_status(const struct run *run, warning_list *warnings);
