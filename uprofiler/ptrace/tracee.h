/* One traced process: its threads and memory, and the raw news that the kernel has of them. */
#pragma once

#include "arch/arch.h"
#include "effects/sandbox.h"
#include "platform/scheduling.h"
#include "util/vec.h"

/* A wait status, decoded. */
struct wait_status {
	enum wait_status_kind {
		WAIT_STATUS_NONE,
		WAIT_STATUS_EXITED, /* value: the exit status */
		WAIT_STATUS_KILLED, /* value: the signal */
		WAIT_STATUS_SIGNAL, /* value: the signal, not yet delivered */
		WAIT_STATUS_SYSCALL, /* value: PTRACE_EVENT_SECCOMP at a seccomp stop, and otherwise
					0 */
		WAIT_STATUS_CHILD, /* value: the PTRACE_EVENT */
		WAIT_STATUS_VFORK_DONE,
		WAIT_STATUS_EXEC,
		WAIT_STATUS_JOB_STOP, /* value: the signal */
		WAIT_STATUS_PAUSED, /* born, interrupted by the tracer, or continued */
	} kind;
	int value;
};

/* A system call that a stop has interrupted, and that interruption.c completes. */
struct restarted_call {
	struct syscall call; /* as the program made it, with the result so far */
	remote_addr return_pc; /* 0 if there is no such call */
	uint64_t start_ns;
	bool is_partial; /* the thread is making a call for the rest of a transfer */
};

struct task {
	pid_t tid;
	bool stopped;
	bool guest; /* a vfork child: another process, in this one's memory */
	bool child; /* has no breakpoints, and is traced only for the sandbox or to be throttled */
	bool in_syscall; /* its entry has been seen, and its exit is to be */
	bool in_vfork; /* waits for its guest, and cannot be stopped */
	bool interrupted; /* by the tracer, since it last resumed */
	bool in_group_stop; /* by job control */
	int signal; /* to deliver when it resumes */
	struct wait_status wait_status; /* fetched, and not yet taken */
	struct syscall syscall; /* the one in progress */
	uint64_t syscall_start_ns;
	struct changed_call changed;
	struct restarted_call restarted;
};

struct breakpoint {
	remote_addr address;
	unsigned char saved[ARCH_TRAP_BYTES];
	bool armed;
};

/* Runs from each resume to the next stop, so the tracer's own work is off the clock. */
struct stopwatch {
	uint64_t ticks;
	uint64_t mark;
	uint64_t trap_stops, syscall_stops;
};

enum ownership {
	TRACEE_OWNED, /* tracee_deinit() kills and reaps it */
	TRACEE_BORROWED, /* bbprof never kills it */
};

/* All zeroes is no process. */
struct tracee {
	pid_t pid;
	enum ownership ownership;
	bool survives_tracer; /* the kernel lets it run on if bbprof dies */
	bool adopts_all; /* every child and tracee of bbprof's is one of its tasks */
	int memory;
	const struct scheduling *scheduling;
	VEC(struct task) tasks;
	VEC(struct breakpoint) breakpoints;
	VEC(int) children; /* as pidfds: the processes that it started, and that run untraced */
	size_t turn; /* the task to be heard first, so that none starves */
	bool overdue; /* nothing has been heard for a while, so every task is to be asked */
	bool leads_group; /* its process group and its children end with it */
	bool reaped;
	bool threaded;
	bool watch_syscalls;
	pid_t held; /* a thread that tracee_resume() leaves stopped, or 0 */
	remote_addr scratch; /* code that has run and never will again */
	uint64_t injected_bytes;
	uint64_t deadline_ns;
	struct stopwatch stopwatch;
	void (*on_idle)(void *context); /* called a few times a second during a long wait */
	void *idle_context;

	struct sandbox *sandbox; /* of an extra run, or NULL */
	bool may_become_real; /* at an effect that the sandbox cannot hold back */
	char *first_effect; /* at which it did */
	bool is_real; /* the program's one run that the world sees */
	bool is_ending; /* so that one Ctrl-C does not end a wait */
	int fd_to_reopen; /* after CAUSE_SHARED_FILE */
};

/* Takes charge of a child that is already traced, and is running or about to report. */
void tracee_init(struct tracee *tracee, pid_t pid, enum ownership ownership,
		 const struct scheduling *scheduling);
/* Starts to trace the process, and all threads and children that it creates. */
FALLIBLE tracee_seize(const struct tracee *tracee);
/* Makes a stopped task of a process that survives the tracer die with it instead, or undoes that.
 */
void tracee_require_tracer(const struct tracee *tracee, const struct task *task, bool required);
/* Kills an owned process if it still lives, and reaps it. */
void tracee_deinit(struct tracee *tracee);

/* Makes its process group end with it, also if bbprof is killed, or no longer so. */
void tracee_own_group(struct tracee *tracee);
void tracee_release_group(struct tracee *tracee);
/* The tasks that run in its address space. */
size_t tracee_count_threads(const struct tracee *tracee);

struct task *tracee_task(struct tracee *tracee, pid_t tid);
void tracee_add_task(struct tracee *tracee, pid_t tid, bool guest);
/* Adds a task that is traced without breakpoints, unless it is known or has been reaped. */
void tracee_add_child_task(struct tracee *tracee, pid_t tid);
/* Remembers a child process that is about to be let go. */
void tracee_add_child(struct tracee *tracee, pid_t pid);
void tracee_forget_task(struct tracee *tracee, pid_t tid);

/* Resumes every stopped thread whose news has been taken. */
void tracee_resume(struct tracee *tracee);
/* Resumes one thread, with system call stops if it needs them. */
void tracee_continue(struct tracee *tracee, struct task *task);
/* Resumes one thread with PTRACE_CONT, PTRACE_SYSCALL, PTRACE_SINGLESTEP or PTRACE_LISTEN. */
void tracee_resume_task(struct tracee *tracee, pid_t tid, int request);
/* Waits until the deadline for news of thread *@tid, or of any if that is 0, and takes it. */
FALLIBLE tracee_wait(struct tracee *tracee, pid_t *tid, struct wait_status *wait_status);
/* Takes the news of any thread without waiting. Returns false if there is none. */
bool tracee_poll(struct tracee *tracee, pid_t *tid, struct wait_status *wait_status);
NEVER_NULL FALLIBLE tracee_timed_out(void);
/* Asks a running thread to stop, and does not wait. */
void tracee_interrupt(struct task *task);
/* Stops a running thread. Whatever it reports is kept for tracee_wait(). */
FALLIBLE tracee_pause(struct tracee *tracee, pid_t tid);
FALLIBLE tracee_pause_all(struct tracee *tracee);
/* Whether the first thread has ended before the others. It reports nothing until they have. */
bool tracee_leader_is_dead(const struct tracee *tracee);

/* Needed again after exec. */
FALLIBLE tracee_open_memory(struct tracee *tracee);
FALLIBLE tracee_read(const struct tracee *tracee, remote_addr from, void *to, size_t bytes);
/* Also writes to read-only private memory, such as code. */
FALLIBLE tracee_write(const struct tracee *tracee, remote_addr to, const void *from, size_t bytes);

FALLIBLE tracee_get_regs(pid_t tid, struct regs *regs);
FALLIBLE tracee_set_regs(pid_t tid, const struct regs *regs);
uint64_t tracee_mask(pid_t tid);
/* Blocks every signal that can wait, and returns the mask for tracee_set_mask(). */
uint64_t tracee_block_signals(pid_t tid);
void tracee_set_mask(pid_t tid, uint64_t mask);
