/*
 * Drives one process of the target from call to call of the measured function. "At an entry" means
 * that a thread is stopped at the first instruction of that function. Only outermost calls count:
 * while one is in progress, recursion and other threads enter the function unseen.
 */
#pragma once

#include "memmap/layout.h"
#include "ptrace/event_loop.h"
#include "ptrace/sigtrap.h"
#include "target/target.h"
#include "util/warning.h"

#define RUN_NO_LIMIT UINT64_MAX
/* A run that bbprof will detach from is watched this long for memory that it has yet to map. */
#define FOLLOW_TIMEOUT_NS (10 * NS_PER_S)

/*
 * Another module that sets breakpoints in the run. on_trap() is called at every breakpoint, and
 * must step threads over the module's own.
 */
struct breakpoint_client {
	struct error *(*on_trap)(void *context, const struct event *event);
	void *context;
};

/* A zeroed struct means that there is no run. */
struct run {
	struct target *target;
	struct tracee tracee;
	struct layout layout;
	entry_list entries; /* addresses of the function and of its compiler-made clones */
	/*
	 * For a function that dlopen() loaded: the loader's debug hook, and the library's load
	 * bias.
	 */
	remote_addr hook, bias;
	VEC(struct nonlocal_exit) nonlocal_exits;
	bool nonlocal_exits_known;
	bool uses_protection_keys; /* it has called pkey_mprotect() */
	struct sigtrap sigtrap;
	const struct breakpoint_client *client;
	uint64_t wanted_call; /* the number of the first call to measure */
	uint64_t calls; /* the number of calls entered so far */

	/* The current call, or the last one. */
	bool in_call;
	bool keeps_return_breakpoint; /* run_to_return() leaves it to its caller to disarm */
	pid_t tid;
	remote_addr goroutine; /* the goroutine that makes the call, or 0 */
	struct regs entry; /* the registers at the function's entry */
	struct return_site site; /* zeroed for a whole run */
	int64_t return_sp; /* the stack pointer after the return, as run_relative_sp() gives it */

	/* How many more times another call may be stepped over this call's return breakpoint. */
	uint64_t steps_left;
	uint64_t grace_ns; /* time granted on top of --timeout */
	bool untraced; /* the run finishes detached, so nothing is known of its calls */
	bool replaced; /* the program has replaced itself by exec */
	struct event end; /* EVENT_NONE while the process lives */
};

/*
 * Receives the system call and signal events of a run, and can abort the run by returning an error.
 * @affected is the memory whose mapping a system call is about to change, or has changed.
 */
struct run_observer {
	struct error *(*on_event)(void *context, const struct event *event,
				  const struct syscall_ranges *affected);
	void *context;
};

/* Makes @copy a fork of @run, which is stopped at an entry. */
FALLIBLE run_fork(struct run *run, struct run *copy);
/* Kills the process and frees @run. The real run is allowed to end by itself instead. */
void run_deinit(struct run *run);
/* Stops tracing the process, unless it has ended. */
FALLIBLE run_detach(struct run *run, uint64_t deadline_ns);
/* Makes a process that is stopped at a breakpoint exit with @status. */
void run_exit(struct run *run, int status);
/* Lets newly started threads run until they block, while the calling thread stays at the entry. */
FALLIBLE run_await_idle_threads(struct run *run);

/* Sets the run's deadline to --timeout from now. */
void run_renew_deadline(struct run *run);
void run_extend_deadline(struct run *run, uint64_t grace_ns);

/* Returns the number of the last call to measure. */
uint64_t run_last_call(const struct run *run);
/* Returns whether @event comes from the thread, or the goroutine, that makes the current call. */
bool run_is_calling_thread(const struct run *run, const struct event *event);
/*
 * Returns the calling thread's @sp in a form that stays comparable when Go moves the stack:
 * relative to the top of a goroutine's stack, and otherwise unchanged. It rises as the stack
 * unwinds.
 */
int64_t run_relative_sp(const struct run *run, remote_addr sp);
/* Returns whether the calling thread's @sp is in the frame of the function's caller, or above. */
bool run_is_outside_call(const struct run *run, remote_addr sp);
/* Finds the return site of the function at whose entry the thread of @event is stopped. */
FALLIBLE run_find_caller(const struct run *run, const struct event *event,
			 struct return_site *site);
/*
 * Steps the thread of @event over its breakpoint. The calling thread is paused meanwhile, so that
 * it cannot miss that breakpoint.
 */
FALLIBLE run_step_past(struct run *run, const struct event *event);

/* Sets target->crowds_helper if a thread of the program may run on the helper's core. */
void run_check_cores(struct run *run);

bool run_is_entry(const struct run *run, remote_addr address);
/* Returns whether the run itself uses a breakpoint at @address, now or between calls. */
bool run_has_trap(const struct run *run, remote_addr address);
/*
 * Runs to the next breakpoint that is not just the client's, and keeps the layout up to date on the
 * way. Fails if the process ends or execs first. The call of a whole run instead ends with the
 * EVENT_SYSCALL_ENTRY of its exit. @observer may be NULL.
 */
FALLIBLE run_to_breakpoint(struct run *run, const struct run_observer *observer,
			   struct event *event);
/* Records the call at whose entry the thread of @event has stopped as the current one. */
FALLIBLE run_begin_call(struct run *run, const struct event *event);
/* Runs to the next entry of the function, and records that call as the current one. */
FALLIBLE run_to_entry(struct run *run, const struct run_observer *observer);
/* Completes the layout of a run at an entry. Fills @maps with the details from /proc/PID/smaps. */
FALLIBLE run_settle_layout(struct run *run, struct maps *maps);
/*
 * Makes the current call return to a stub of bbprof's, since other calls may pass through its real
 * return address. The run cannot continue after that call.
 */
FALLIBLE run_use_own_caller(struct run *run);
/*
 * Runs until the current call returns, or ends by a nonlocal exit such as longjmp(). The tracee's
 * stopwatch then holds the call's time. @observer may be NULL.
 */
FALLIBLE run_to_return(struct run *run, const struct run_observer *observer);

/* Returns an error that says how and where the run ended, given its exit, kill or exec @event. */
NEVER_NULL FALLIBLE run_explain_end(const struct run *run, const struct event *event);
/* Adds the run's position and a hint to @error if it is a timeout. Returns @error in any case. */
FALLIBLE run_explain_timeout(const struct run *run, struct error *error);
/* Adds a warning if the program has exited with a nonzero status. */
void run_warn_of_status(const struct run *run, warning_list *warnings);
