#include "regulator/ptrace_throttle.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "ptrace/detach.h"
#include "util/clock.h"
#include "util/proc.h"
#include "util/signals.h"

struct error *leash_init(struct leash *leash, pid_t pid, enum ownership ownership,
			 struct sandbox *sandbox)
{
	static const struct scheduling unchanged = { .hands_off = true };
	struct tracee *tracee = &leash->tracee;

	*leash = (struct leash){ .sandbox = sandbox };
	if (sandbox)
		descriptors_rewind(&sandbox->shared);
	tracee_init(tracee, pid, ownership, &unchanged);
	tracee->survives_tracer = ownership == TRACEE_BORROWED;
	tracee->adopts_all = tracee->tasks.at->child = true;
	/* A system call that a stop interrupts can be completed only if its arguments are known. */
	tracee->watch_syscalls = !ARCH_KEEPS_SYSCALL_ARGUMENTS;

	struct error *error = tracee_seize(tracee);

	if (error)
		tracee->tasks.count = 0;
	return error;
}

static struct fuse *fuse_of(struct leash *leash, pid_t tid)
{
	vec_each(fuse, &leash->fuses) {
		if (fuse->tid == tid)
			return fuse;
	}
	vec_push(&leash->fuses, .tid = tid);
	return &leash->fuses.at[leash->fuses.count - 1];
}

static void remove_fuse(struct leash *leash, pid_t tid)
{
	struct fuse *fuse = fuse_of(leash, tid);

	fuse_deinit(fuse);
	*fuse = leash->fuses.at[--leash->fuses.count];
}

/* A thread that is killed at a seccomp stop does not make its call. */
static void judge(struct leash *leash, const struct task *task)
{
	CLEANUP(decision_deinit)
	struct decision decision = sandbox_decide(
		&(struct request){ leash->sandbox, task->tid, .call = &task->syscall });

	if (decision.action == ACTION_ALLOW)
		return;
	kill(task->tid, SIGKILL);
	leash_signal(leash, SIGKILL);
	leash->effect = leash->effect ?: xstrdup(decision.effect);
}

struct error *leash_check(const struct leash *leash)
{
	if (!leash->effect)
		return NULL;
	return error_new(STATUS_FAILED,
			 "have it write to standard output; if repeating its effects does no harm, "
			 "--restart exec allows it",
			 "an experiment runs the program many times, and it %s", leash->effect);
}

/* A thread whose system call is being followed stops by itself when that call ends. */
static void ask_to_stop(struct task *task)
{
	if (!task->in_syscall && !task->restarted.return_pc)
		tracee_interrupt(task);
}

/* Holds a thread that has just stopped, or lets it go on. */
static void on_stop(struct leash *leash, struct task *task, struct news news)
{
	if (news.kind == NEWS_SYSCALL && news.value && task->in_syscall && leash->sandbox)
		judge(leash, task);

	bool tripped = task->signal && fuse_has_tripped(fuse_of(leash, task->tid), task->signal);
	/* A signal that waits in a held thread would be lost if bbprof were killed. */
	bool can_hold = (news.kind == NEWS_PAUSED || news.kind == NEWS_SYSCALL) &&
			!task->restarted.return_pc;

	/* Once a write has been cut short, tracing all system calls keeps that from recurring. */
	leash->tracee.watch_syscalls |= task->restarted.is_partial;
	if (tripped)
		task->signal = 0;
	leash->tripped |= tripped;
	if (tripped || (can_hold && leash->holding))
		return;
	/* Any stop uses up an earlier request. */
	if (leash->holding)
		ask_to_stop(task);
	tracee_continue(&leash->tracee, task);
}

static void note_end(struct leash *leash, const struct event *event)
{
	if (leash->ended || (event->kind != EVENT_EXITED && event->kind != EVENT_KILLED))
		return;
	leash->ended = true;
	leash->exit_status = event->kind == EVENT_KILLED ? 128 + event->value : event->value;
}

bool leash_serve(struct leash *leash)
{
	/* A program that does nothing but stop must not keep the regulator from its polls. */
	for (size_t turns = 2 * leash->tracee.tasks.count; turns; turns--) {
		struct event event = { 0 };
		struct news news;

		if (!tracee_poll(&leash->tracee, &event.tid, &news))
			return false;
		/* This fails only for a thread that has been killed, whose end is yet to come. */
		error_free(event_interpret(&leash->tracee, news, &event));
		note_end(leash, &event);

		struct task *task = tracee_task(&leash->tracee, event.tid);

		if (!task)
			remove_fuse(leash, event.tid);
		else if (task->stopped)
			on_stop(leash, task, news);
	}
	return true;
}

static bool is_held(const struct task *task)
{
	return task->stopped && task->news.kind == NEWS_NONE;
}

void leash_hold(struct leash *leash)
{
	bool all = leash->holding && leash->settled;

	leash->settled = leash->holding;
	vec_each(task, &leash->tracee.tasks)
		leash->settled &= task->stopped || !task->interrupted;
	leash->holding = true;
	leash->tripped = false;
	vec_each(task, &leash->tracee.tasks) {
		if (!task->stopped && !task->interrupted &&
		    (all || proc_stat(task->tid).state == 'R'))
			ask_to_stop(task);
	}
}

void leash_release(struct leash *leash)
{
	if (!leash->holding && !leash->tripped)
		return;
	vec_each(task, &leash->tracee.tasks) {
		if (is_held(task) && leash->holding)
			fuse_arm(fuse_of(leash, task->tid));
		if (is_held(task))
			tracee_continue(&leash->tracee, task);
	}
	leash->holding = leash->tripped = false;
}

void leash_signal(const struct leash *leash, int signal)
{
	vec_each(task, &leash->tracee.tasks) {
		if (!tgkill(task->tid, task->tid, 0))
			kill(task->tid, signal);
	}
}

void leash_kill(struct leash *leash)
{
	for (leash_serve(leash); leash->tracee.tasks.count; leash_serve(leash)) {
		leash_signal(leash, SIGKILL);
		signals_await_child(NS_PER_MS);
	}
}

static void detach(struct leash *leash)
{
	while (leash->fuses.count)
		remove_fuse(leash, leash->fuses.at->tid);
	leash->tracee.is_ending = true;
	error_free(tracee_detach(&leash->tracee, UINT64_MAX, &(struct event){ 0 }));
}

void leash_deinit(struct leash *leash)
{
	if (leash->tracee.ownership == TRACEE_BORROWED)
		detach(leash);
	tracee_deinit(&leash->tracee);
	vec_each(fuse, &leash->fuses)
		fuse_deinit(fuse);
	vec_free(&leash->fuses);
	free(leash->effect);
}
