/* Controls one traced process: its threads, its memory and the wait statuses that it reports. */
#pragma once

#include "arch/arch.h"
#include "effects/sandbox.h"
#include "platform/scheduling.h"
#include "util/vec.h"

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))
/* The signals that an instruction can raise. */
#define FAULT_SIGNALS                                                                          \
	(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | \
	 SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS))

/* A wait status, decoded. */
struct wait_status {
	enum wait_status_kind {
		WAIT_STATUS_NONE,
		WAIT_STATUS_EXITED, /* value: the exit status */
		WAIT_STATUS_KILLED, /* value: the signal */
		WAIT_STATUS_SIGNAL, /* value: the signal, not yet delivered */
		WAIT_STATUS_SYSCALL, /* value: PTRACE_EVENT_SECCOMP at a seccomp stop, else 0 */
		WAIT_STATUS_CHILD, /* value: PTRACE_EVENT_CLONE, _FORK or _VFORK */
		WAIT_STATUS_VFORK_DONE,
		WAIT_STATUS_EXEC,
		WAIT_STATUS_JOB_STOP, /* value: the signal that caused the group-stop */
		WAIT_STATUS_PAUSED, /* a new task, PTRACE_INTERRUPT, or the end of a group-stop */
	} kind;
	int value;
};

/* A system call that a ptrace stop has interrupted, and that syscall_restart.c completes. */
struct restarted_call {
	struct syscall call; /* the program's original call, with the result so far */
	remote_addr return_pc; /* where the call returns to, or 0 if none is being restarted */
	uint64_t start_ns;
	bool is_partial; /* the thread is making a call for the rest of a transfer */
};

/* A system call in which a thread was once seen to sleep. */
struct noted_wait {
	struct syscall call;
	remote_addr sp, pc;
};

/* A traced thread, of the process itself or of one of its children. */
struct task {
	pid_t tid;
	bool stopped;
	bool is_vfork_child; /* a separate process that shares the tracee's memory */
	bool child; /* in a child process, traced without breakpoints to sandbox or throttle it */
	bool has_breakpoints; /* in a child process that has kept them; see follow_fork.h */
	bool in_syscall; /* between a syscall-entry stop and its syscall-exit stop */
	bool in_vfork; /* blocked until its vfork child execs or exits; cannot be stopped */
	bool interrupted; /* PTRACE_INTERRUPT was sent since the thread last resumed */
	bool in_group_stop; /* stopped by job control */
	bool held; /* tracee_resume() leaves it stopped */
	int signal; /* the signal to deliver when the thread resumes, or 0 */
	struct wait_status wait_status; /* fetched from the kernel, but not yet consumed */
	struct syscall syscall; /* the system call in progress */
	uint64_t syscall_start_ns;
	struct changed_call changed;
	struct restarted_call restarted;
	struct noted_wait noted; /* used only where ARCH_KEEPS_SYSCALL_ARGUMENTS is 0 */
};

struct breakpoint {
	remote_addr address;
	unsigned char saved[ARCH_TRAP_BYTES];
	unsigned char jump[ARCH_TRAP_BYTES]; /* the last piece of a jump that was here, or a trap */
	bool armed;
	bool awaits_fork; /* the tracee moves to a fork that reaches it */
};

/* Adds up the time from each resume to the next stop, which excludes the tracer's own work. */
struct stopwatch {
	uint64_t ticks;
	uint64_t mark; /* the counter's value at the last resume or stop */
	uint64_t trap_stops, syscall_stops;
};

/* Who decides when a traced process ends. */
enum ownership {
	/* tracee_deinit() kills and reaps it, and the kernel kills it if bbprof dies. */
	TRACEE_OWNED,
	/*
	 * bbprof leaves it running. Until it is detached it has breakpoints and would crash without
	 * its tracer, so the kernel kills it if bbprof dies.
	 */
	TRACEE_HANDED_OVER,
	/* It runs on however bbprof ends, unless tracee_require_tracer() is in force. */
	TRACEE_INDEPENDENT,
};

/* A zeroed struct means that there is no process. */
struct tracee {
	pid_t pid;
	enum ownership ownership;
	bool adopts_all; /* treat every child and tracee of bbprof as a task of this one */
	int memory; /* descriptor of /proc/PID/mem */
	const struct scheduling *scheduling;
	VEC(struct task) tasks;
	VEC(struct breakpoint) breakpoints;
	VEC(int) children; /* pidfds of its child processes that run untraced */
	size_t next_task; /* index of the task to poll first (round robin, so none starves) */
	bool must_poll_all; /* the last sleep timed out, so call waitpid() on every task */
	bool leads_group; /* its process group and its children are killed with it */
	bool reaped;
	bool threaded; /* it has created a thread */
	bool watch_syscalls; /* stop at the entry and exit of every system call */
	remote_addr scratch; /* code that never runs again, where system calls are injected */
	uint64_t injected_bytes; /* total size of the payloads that are mapped in it */
	uint64_t deadline_ns;
	struct stopwatch stopwatch;
	void (*on_idle)(void *context); /* called a few times a second during a long wait */
	void *idle_context;

	bool has_forked, has_vforked;
	bool follows_forks; /* see follow_fork.h */
	pid_t first_pid; /* the process that bbprof started, if @pid is now a fork of it; or 0 */
	struct wait_status delayed_end; /* that of the process, while its forks are waited for */

	struct sandbox *sandbox; /* the sandbox of an extra run, or NULL */
	bool may_become_real; /* at an effect that cannot be sandboxed, become the real run */
	char *first_effect; /* the effect at which it became the real run, or NULL */
	bool is_real; /* this is the program's one run whose effects reach the outside */
	bool is_live; /* its real calls are trials, so nothing may abort a step or an injected call
		       */
	bool keeps_frames; /* pages have been placed, so a write must not give one a new frame */
	bool is_ending; /* it is being left to finish, so only a second Ctrl-C ends a wait */
	int fd_to_reopen; /* the descriptor that caused CAUSE_SHARED_FILE */
};

/* Initializes @tracee for process @pid, which is running or is about to report a stop. */
void tracee_init(struct tracee *tracee, pid_t pid, enum ownership ownership,
		 const struct scheduling *scheduling);
/* Starts to trace the process, and all threads and children that it creates. */
FALLIBLE tracee_seize(const struct tracee *tracee);
/* Does the same for one thread. Returns false with errno set if that fails. */
bool tracee_seize_thread(const struct tracee *tracee, pid_t tid);
/* Turns a stopped thread's seccomp filter off or on again. Returns false if that is not allowed. */
bool tracee_suspend_seccomp(const struct tracee *tracee, pid_t tid, bool suspended);
/* Sets or clears PTRACE_O_EXITKILL on a stopped task, if its process is TRACEE_INDEPENDENT. */
void tracee_require_tracer(const struct tracee *tracee, const struct task *task, bool required);
/* Kills an owned process if it still lives, and reaps it. */
void tracee_deinit(struct tracee *tracee);

/* Has an owned tracee's process group killed along with the tracee, even if bbprof is killed. */
void tracee_own_group(struct tracee *tracee);
/* Undoes tracee_own_group(). */
void tracee_release_group(struct tracee *tracee);
/* Makes the traced process @pid the tracee's own, and the former one a child. */
void tracee_change_process(struct tracee *tracee, pid_t pid);
/* Returns the number of tasks that run in the tracee's address space. */
size_t tracee_count_threads(const struct tracee *tracee);

/* Returns the task with that id, or NULL. Adding or removing a task invalidates the pointer. */
struct task *tracee_task(struct tracee *tracee, pid_t tid);
void tracee_add_task(struct tracee *tracee, pid_t tid, bool is_vfork_child);
/* Adds a task that is traced without breakpoints, unless it is known or has been reaped. */
void tracee_add_child_task(struct tracee *tracee, pid_t tid);
/*
 * Adds every thread in /proc/@pid/task as a task. A thread whose creator died before reporting it
 * would otherwise stay unknown, and keep the leader from being reaped.
 */
void tracee_add_unreported_threads(struct tracee *tracee, pid_t pid, bool of_child);
/* Whether the task's last wait status says that it has ended. */
bool task_is_gone(const struct task *task);
/* Remembers a child process that is about to be detached, so that it can be killed later. */
void tracee_add_child(struct tracee *tracee, pid_t pid);
void tracee_forget_task(struct tracee *tracee, pid_t tid);

/* Resumes every stopped thread whose wait status has been consumed, unless it is held. */
void tracee_resume(struct tracee *tracee);
/* Lets the next tracee_resume() resume the threads that are held. */
void tracee_release_held(struct tracee *tracee);
/* Resumes one thread, with system call stops if it needs them. */
void tracee_continue(struct tracee *tracee, struct task *task);
/* Resumes one thread with PTRACE_CONT, PTRACE_SYSCALL, PTRACE_SINGLESTEP or PTRACE_LISTEN. */
void tracee_resume_task(struct tracee *tracee, pid_t tid, int request);
/*
 * Waits for the next wait status of thread *@tid, or of any thread if that is 0, and consumes it.
 * Sets *@tid to the thread that reported. Fails at the tracee's deadline.
 */
FALLIBLE tracee_wait(struct tracee *tracee, pid_t *tid, struct wait_status *wait_status);
/* Puts back a @wait_status that was consumed, so that the next wait reports it again. */
void tracee_put_back(struct tracee *tracee, pid_t tid, struct wait_status wait_status);
/* Returns whether any thread has a wait status to be consumed. */
bool tracee_has_wait_status(struct tracee *tracee);
/* Consumes a wait status of any thread without blocking. Returns false if there is none. */
bool tracee_poll(struct tracee *tracee, pid_t *tid, struct wait_status *wait_status);
/* Returns a new error with CAUSE_TIMEOUT. */
NEVER_NULL FALLIBLE tracee_timed_out(void);
/* Asks a running thread to stop, and does not wait. */
void tracee_interrupt(struct task *task);
/* Stops a running thread. Whatever it reports is kept for tracee_wait(). */
FALLIBLE tracee_pause(struct tracee *tracee, pid_t tid);
FALLIBLE tracee_pause_all(struct tracee *tracee);
/* Returns whether the main thread is a zombie. It reports its exit only after all other threads. */
bool tracee_leader_is_dead(const struct tracee *tracee);

/* Opens /proc/PID/mem for tracee_read() and tracee_write(). Call it again after an exec. */
FALLIBLE tracee_open_memory(struct tracee *tracee);
FALLIBLE tracee_read(const struct tracee *tracee, remote_addr from, void *to, size_t bytes);
/* Writes to the tracee's memory, even if that is private and read-only, as code is. */
FALLIBLE tracee_write(const struct tracee *tracee, remote_addr to, const void *from, size_t bytes);

FALLIBLE tracee_get_regs(pid_t tid, struct regs *regs);
FALLIBLE tracee_set_regs(pid_t tid, const struct regs *regs);
/*
 * Returns whether a breakpoint or a fault has raised a signal that the stopped thread has yet to
 * report. A thread that is interrupted just then reports the interruption first.
 */
bool tracee_has_fault_queued(pid_t tid);
/*
 * Returns the struct rseq that a stopped thread has registered, or a zeroed range. Before Linux
 * 5.13 it returns the latter and sets errno to EIO.
 */
struct range tracee_rseq_area(pid_t tid);
/* Returns the signal mask of a stopped thread. */
uint64_t tracee_mask(pid_t tid);
/* Blocks all signals but those that faults raise. Returns the old mask, for tracee_set_mask(). */
uint64_t tracee_block_signals(pid_t tid);
void tracee_set_mask(pid_t tid, uint64_t mask);
