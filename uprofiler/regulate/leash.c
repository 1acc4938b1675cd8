#include "regulate/leash.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tracee/interruption.h"
#include "tracee/launch.h"
#include "util/clock.h"
#include "util/file.h"

struct error *leash_init(struct leash *leash, pid_t pid, bool owns, struct sandbox *sandbox)
{
	const long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			     PTRACE_O_TRACEEXEC | (sandbox ? PTRACE_O_TRACESECCOMP : 0) |
			     (owns ? PTRACE_O_EXITKILL : 0);

	*leash = (struct leash){ .pid = pid, .sandbox = sandbox };
	if (ptrace(PTRACE_SEIZE, pid, NULL, options))
		return launch_cannot_trace();
	vec_push(&leash->tasks, .tid = pid);
	return NULL;
}

static struct leashed *find_or_add(struct leash *leash, pid_t tid)
{
	vec_each(task, &leash->tasks) {
		if (task->tid == tid)
			return task;
	}
	vec_push(&leash->tasks, .tid = tid);
	return &leash->tasks.at[leash->tasks.count - 1];
}

static void forget(struct leash *leash, pid_t tid)
{
	struct leashed *task = find_or_add(leash, tid);

	fuse_deinit(&task->fuse);
	*task = leash->tasks.at[--leash->tasks.count];
}

static void follow(struct leash *leash, pid_t tid, int event)
{
	unsigned long other = 0;
	siginfo_t info;

	if (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &other) || (pid_t)other == tid)
		return;
	/* A thread that calls exec takes the first one's id. A new one may have ended already. */
	if (event == PTRACE_EVENT_EXEC)
		forget(leash, (pid_t)other);
	else if (!waitid(P_PID, (id_t)other, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
		find_or_add(leash, (pid_t)other);
}

static void ask(struct leashed *task)
{
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
	task->state = LEASHED_ASKED;
}

/* A thread that is killed at this stop does not make its call. */
static void judge(struct leash *leash, pid_t tid)
{
	struct __ptrace_syscall_info info = { 0 };
	struct syscall call = { -1, .result = 0 };

	if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) > 0 &&
	    info.arch == ARCH_AUDIT)
		call.number = (long)info.seccomp.nr;
	memcpy(call.args, info.seccomp.args, sizeof(call.args));

	CLEANUP(decision_deinit)
	struct decision decision =
		sandbox_decide(&(struct request){ leash->sandbox, tid, .call = &call });

	/* Without its information, the thread has been killed already. */
	if (decision.action == ACTION_ALLOW || !info.op)
		return;
	kill(tid, SIGKILL);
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

static void on_stop(struct leash *leash, pid_t tid, int event, int signal)
{
	if (event == PTRACE_EVENT_SECCOMP)
		judge(leash, tid);
	else if (event && event != PTRACE_EVENT_STOP)
		follow(leash, tid, event);
	else
		interruption_hide_at_signal(tid);

	struct leashed *task = find_or_add(leash, tid);

	task->state = LEASHED_FREE;
	task->paused = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	if (task->paused) {
		ptrace(PTRACE_LISTEN, tid, NULL, NULL);
		return;
	}

	bool tripped = !event && fuse_has_tripped(&task->fuse, tid, signal);

	leash->tripped |= tripped;
	if (tripped || (event == PTRACE_EVENT_STOP && leash->holding)) {
		task->state = LEASHED_HELD;
		return;
	}
	/* Any stop uses up an earlier request. It is held only where no signal can be lost. */
	if (leash->holding)
		ask(task);
	ptrace(PTRACE_CONT, tid, NULL, (long)(event ? 0 : signal));
}

bool leash_serve(struct leash *leash)
{
	int status;

	/* A program that does nothing but stop must not keep the regulator from its polls. */
	for (size_t turns = 2 * leash->tasks.count; turns; turns--) {
		pid_t tid = waitpid(-1, &status, WNOHANG | __WALL);

		if (tid <= 0)
			return false;
		if (WIFSTOPPED(status)) {
			on_stop(leash, tid, status >> 16, WSTOPSIG(status));
			continue;
		}
		forget(leash, tid);
		if (tid == leash->pid && !leash->ended) {
			leash->ended = true;
			leash->wait_status = status;
		}
	}
	return true;
}

static bool is_running(pid_t tid)
{
	AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", tid, tid);
	const char *name_end = stat ? strrchr(stat, ')') : NULL;

	return !name_end || !name_end[1] || name_end[2] == 'R';
}

void leash_hold(struct leash *leash)
{
	bool all = leash->holding && leash->settled;

	leash->settled = leash->holding;
	vec_each(task, &leash->tasks)
		leash->settled &= task->state != LEASHED_ASKED;
	leash->holding = true;
	leash->tripped = false;
	vec_each(task, &leash->tasks) {
		if (task->state == LEASHED_FREE && (all || is_running(task->tid)))
			ask(task);
	}
}

void leash_release(struct leash *leash)
{
	if (!leash->holding && !leash->tripped)
		return;
	vec_each(task, &leash->tasks) {
		if (task->state == LEASHED_HELD && leash->holding)
			fuse_arm(&task->fuse, task->tid);
		if (task->state == LEASHED_HELD)
			ptrace(PTRACE_CONT, task->tid, NULL, NULL);
		task->state = LEASHED_FREE;
	}
	leash->holding = leash->tripped = false;
}

void leash_signal(const struct leash *leash, int signal)
{
	vec_each(task, &leash->tasks) {
		if (!tgkill(task->tid, task->tid, 0))
			kill(task->tid, signal);
	}
}

void leash_kill(struct leash *leash)
{
	for (leash_serve(leash); leash->tasks.count; leash_serve(leash)) {
		leash_signal(leash, SIGKILL);
		signals_await_child(NS_PER_MS);
	}
}

void leash_deinit(struct leash *leash)
{
	leash_release(leash);
	vec_each(task, &leash->tasks)
		fuse_deinit(&task->fuse);
	vec_free(&leash->tasks);
	free(leash->effect);
}
