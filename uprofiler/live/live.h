/*
 * Traces a process whose real calls are measured, and which must never notice more than short
 * pauses. Between two sampled calls no breakpoint is armed, and the only trace of bbprof is the
 * mappings of injected_code.h.
 */
#pragma once

#include "live/fault_signals.h"
#include "live/injected_code.h"
#include "live/tracer_thread.h"
#include "target/traced_run.h"

/* The start of a function's code, as it was when bbprof first looked. */
struct known_entry {
	remote_addr address;
	unsigned char code[8];
};

/* Lets a client stop threads at intervals while live_next_event() waits. */
struct live_sampler {
	uint64_t due_ns;
	/* Interrupts threads, and advances due_ns. */
	void (*on_due)(void *context);
	/* Looks at a thread that has stopped for an interruption. */
	void (*on_pause)(void *context, pid_t tid);
	/* Looks at a thread that is stopped at the entry of a call which is about to be timed. */
	void (*on_entry)(void *context, pid_t tid);
	void *context;
};

/* All zeroes until live_attach() or live_adopt(). */
struct live {
	struct run *run;
	struct tracer_thread thread; /* not started for a program that bbprof has launched */
	struct fault_signals signals;
	struct injected_code code;
	VEC(struct known_entry) known_entries;
	/* Huge pages that were made only for a trial. They are split before bbprof detaches. */
	VEC(remote_addr) trial_huge_pages;
	struct live_sampler *sampler; /* or NULL */
	struct error *failure; /* why the process cannot be measured any longer, or NULL */
	bool is_paced; /* the process runs alone for a while after each sampled call */
	double longest_pause_ns;
	double call_pauses_ns; /* the sum of the pauses in the last live_execute() */
	uint64_t wake_ticks; /* how long the tracer last took to see a stop */

	/* More about the last event. */
	enum wait_status_kind stop_kind;
	uint64_t stop_ticks; /* when the tracer saw it */
	uint64_t return_ticks; /* the time that a clock stub has read, or 0 */
};

/*
 * Sets up a zeroed @run for the running process of @target, without attaching. Its memory can then
 * be read, so that functions can be looked up.
 */
FALLIBLE live_open_process(struct run *run, struct target *target);
/* Attaches to that process from a thread that answers its signals and forks at any time. */
FALLIBLE live_attach(struct live *live, struct run *run);
/*
 * Takes over a @run that the calling thread traces. It has no deadlines to keep, so its threads
 * stay stopped from one live_execute() to the next.
 */
void live_adopt(struct live *live, struct run *run);
/* Removes all that bbprof has put into the process, and detaches if live_attach() has attached. */
void live_deinit(struct live *live);

/* Calls @work on the thread that traces the process, and disarms all breakpoints afterwards. */
FALLIBLE live_execute(struct live *live, tracer_work *work, void *context);
/* Brings run->layout up to date. @sp is a stack pointer at the function's entry, or 0. */
FALLIBLE live_read_layout(struct run *run, remote_addr sp);

/* The rest must be called within live_execute(). */

typedef struct error *injection(void *context, pid_t tid);

/*
 * Resumes the threads that are not held, and handles their next stop. @event may be EVENT_NONE. A
 * thread is never left inside injected code. Fails if the process ends or execs, and with
 * CAUSE_TIMEOUT at @deadline_ns.
 */
FALLIBLE live_next_event(struct live *live, uint64_t deadline_ns, struct event *event);
/*
 * Stops thread @tid where calls can be injected, and holds it. Sets *@held to false if the thread
 * has ended or cannot be stopped.
 */
FALLIBLE live_hold_thread(struct live *live, pid_t tid, bool *held);
/*
 * Holds some thread, and calls @work to inject system calls into it. It is an error if no thread
 * can be stopped.
 */
FALLIBLE live_inject_anywhere(struct live *live, injection *work, void *context);
/* Splits the huge page at @start. *@accepted is false for locked memory, which cannot be split. */
FALLIBLE live_split_huge_page(struct live *live, remote_addr start, bool *accepted);
/* Injects madvise() into some thread. */
FALLIBLE live_advise(struct live *live, struct range range, int advice, bool *accepted);
/* Disarms all breakpoints and lets the held threads go on. */
void live_release(struct live *live);
/* Records that a thread was paused for @ticks of the time counter after the tracer had woken. */
void live_note_pause(struct live *live, uint64_t ticks);
/* Calls @work, which injects system calls into thread @tid, with its seccomp filter suspended. */
FALLIBLE live_inject(struct live *live, pid_t tid, injection *work, void *context);
