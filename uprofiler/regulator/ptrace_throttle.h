/*
 * Stops and resumes a program with all its threads and children. It uses ptrace instead of SIGSTOP,
 * so that the program's parent sees nothing and the kernel resumes every thread when the tracing
 * thread exits.
 */
#pragma once

#include "ptrace/event_loop.h"
#include "regulator/overrun_timer.h"

struct ptrace_throttle {
	struct tracee tracee;
	VEC(struct overrun_timer) timers;
	bool throttled; /* between ptrace_throttle_stop() and ptrace_throttle_resume() */
	/* The last ptrace_throttle_stop() found all earlier stop requests fulfilled. */
	bool stops_complete;
	/* An overrun timer has stopped a thread, which stays stopped until the next poll. */
	bool timer_fired;
	uint64_t timer_fired_ns; /* when it did */
	bool without_timers; /* set by a caller that has no polls */
	bool ended; /* the program's first process has ended */
	int exit_status; /* the first process's exit status, as a shell reports it */
	struct sandbox *sandbox; /* or NULL */
	char *effect; /* the forbidden effect for which the program was killed, or NULL */
};

/*
 * Seizes @pid. With TRACEE_OWNED the program dies with the tracing thread, and with
 * TRACEE_INDEPENDENT it runs on.
 */
FALLIBLE ptrace_throttle_init(struct ptrace_throttle *throttle, pid_t pid, enum ownership ownership,
			      struct sandbox *sandbox);
/*
 * Handles pending ptrace stops without blocking. Returns whether more may be pending. The program's
 * signals and new threads make progress only through this call.
 */
bool ptrace_throttle_serve(struct ptrace_throttle *throttle);
/* Fails if the program was about to have an effect that its sandbox forbids. */
FALLIBLE ptrace_throttle_check(const struct ptrace_throttle *throttle);
/*
 * Stops the threads that are running. From the third call in a row on, it also stops sleeping
 * threads.
 */
void ptrace_throttle_stop(struct ptrace_throttle *throttle);
void ptrace_throttle_resume(struct ptrace_throttle *throttle);
/* Sends @signal to each process of the program. */
void ptrace_throttle_signal(const struct ptrace_throttle *throttle, int signal);
/* Kills all processes of the program, and waits until they have ended. */
void ptrace_throttle_kill(struct ptrace_throttle *throttle);
/* Kills an owned program, and detaches from a borrowed one. */
void ptrace_throttle_deinit(struct ptrace_throttle *throttle);
