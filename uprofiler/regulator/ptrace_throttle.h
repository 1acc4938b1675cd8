/*
 * Stops and resumes a program with all its threads and children. It uses ptrace instead of SIGSTOP,
 * so that the program's parent sees nothing and the kernel resumes every thread when the tracing
 * thread exits.
 */
#pragma once

#include "ptrace/event_loop.h"
#include "regulator/overrun_timer.h"
#include "util/proc.h"

struct ptrace_throttle {
	struct tracee tracee;
	VEC(struct overrun_timer) timers;
	bool throttled; /* between ptrace_throttle_stop() and ptrace_throttle_resume() */
	/* The last ptrace_throttle_stop() found all earlier stop requests fulfilled. */
	bool stops_complete;
	/* An overrun timer has stopped a thread, which stays stopped until the next poll. */
	bool timer_fired;
	uint64_t timer_fired_ns; /* when it did */
	bool without_timers; /* there are no polls, or the program may act on a stray SIGWINCH */
	bool ended; /* the program's first process has ended */
	int exit_status; /* the first process's exit status, as a shell reports it */
	struct sandbox *sandbox; /* or NULL */
	char *effect; /* the forbidden effect for which the program was killed, or NULL */
	thread_list releasing; /* threads to detach from at their next stop */
	bool is_leaving; /* that goes for all threads */
	/* Learns of each stop before the thread resumes, and of each exit or detach. May be NULL.
	 */
	void (*on_wait_status)(void *context, pid_t tid, struct wait_status wait_status);
	/* Returns whether a thread has run lately. If it is NULL, every thread is taken to have. */
	bool (*has_run)(void *context, pid_t tid);
	void *context;
};

/*
 * Seizes @pid. With TRACEE_OWNED the program dies with the tracing thread, and with
 * TRACEE_INDEPENDENT it runs on.
 */
FALLIBLE ptrace_throttle_init(struct ptrace_throttle *throttle, pid_t pid, enum ownership ownership,
			      struct sandbox *sandbox);
/*
 * Sets up a throttle for the running process @pid, with no threads yet. The caller seizes them, and
 * adds them as child tasks.
 */
void ptrace_throttle_init_empty(struct ptrace_throttle *throttle, pid_t pid);
/*
 * Handles pending ptrace stops without blocking. Returns whether more may be pending. The program's
 * signals and new threads make progress only through this call.
 */
bool ptrace_throttle_serve(struct ptrace_throttle *throttle);
/* Fails if the program was about to have an effect that its sandbox forbids. */
FALLIBLE ptrace_throttle_check(const struct ptrace_throttle *throttle);
/*
 * Stops the threads that are running. From the third call in a row on, it also stops sleeping
 * threads that have run lately.
 */
void ptrace_throttle_stop(struct ptrace_throttle *throttle);
void ptrace_throttle_resume(struct ptrace_throttle *throttle);
/* Sets whether to detach from @task at its next stop. A thread that sleeps is not woken for it. */
void ptrace_throttle_set_releasing(struct ptrace_throttle *throttle, struct task *task,
				   bool releasing);
bool ptrace_throttle_is_releasing(const struct ptrace_throttle *throttle, pid_t tid);
/*
 * Takes a step towards leaving the program, and returns whether that was the last. The calling
 * thread must then exit at once. That detaches the threads that sleep without waking them, whereas
 * PTRACE_DETACH needs a stop, which would interrupt their system calls.
 */
bool ptrace_throttle_leave(struct ptrace_throttle *throttle);
/* Sends @signal to each process of the program. */
void ptrace_throttle_signal(const struct ptrace_throttle *throttle, int signal);
/* Kills all processes of the program, and waits until they have ended. */
void ptrace_throttle_kill(struct ptrace_throttle *throttle);
/* Kills an owned program, and detaches from a borrowed one. */
void ptrace_throttle_deinit(struct ptrace_throttle *throttle);
