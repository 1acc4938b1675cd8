#include "tracee/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "tracee/isolation.h"
#include "util/file.h"

static struct error *not_isolated(const char *who, const char *reason)
{
	return error_because(CAUSE_NOT_ISOLATED,
			     error_new(STATUS_FAILED, NULL, "%s %s", who, reason));
}

/* A copy would never hear the timer, and the original would hear it while it waits. */
static struct error *check_timers(struct run *run)
{
	static const int kinds[] = { ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF };
	AUTO_FREE char *posix_timers = file_read("/proc/%d/timers", run->tid);
	bool running = posix_timers && *posix_timers;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !running; i++) {
		struct syscall call = { SYS_getitimer,
					.args = { kinds[i], remote_spare_stack(&run->entry) } };
		struct itimerval timer;

		TRY(remote_syscall(&run->tracee, run->tid, &call, "read the target's timers"));
		TRY(tracee_read(&run->tracee, remote_spare_stack(&run->entry), &timer,
				sizeof(timer)));
		running = timerisset(&timer.it_value) || timerisset(&timer.it_interval);
	}
	return running ? not_isolated("the program", "has a timer running") : NULL;
}

static struct error *check_process(struct run *run)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", run->tid);

	if (run->tracee.tasks.count > 1)
		return not_isolated("the program", "has other threads");
	TRY(check_timers(run));
	if (strtoull(file_field(status, "SigPnd") ?: "", NULL, 16) ||
	    strtoull(file_field(status, "ShdPnd") ?: "", NULL, 16))
		return not_isolated("the program", "has a signal pending");
	return NULL;
}

static struct error *fence_off(struct snapshot *snapshot, const struct vma *vma)
{
	uint64_t bytes = vma->range.end - vma->range.start;
	struct syscall call = { SYS_mprotect,
				.args = { vma->range.start, bytes, vma->prot & ~PROT_WRITE } };
	const char *reason = "writes to shared memory";

	if (vma->lost_in_fork) {
		call = (struct syscall){ SYS_mmap,
					 .args = { vma->range.start, bytes, PROT_NONE,
						   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1 } };
		reason = "uses memory that a fork does not copy";
	}
	vec_push(&snapshot->fences, vma->range, reason);
	return remote_syscall(&snapshot->run.tracee, snapshot->run.tid, &call,
			      "protect memory in a snapshot");
}

static struct error *redirect_to_null(struct run *run, int fd)
{
	const char *what = "discard a snapshot's output", null[] = "/dev/null";
	struct syscall open = { SYS_openat,
				.args = { AT_FDCWD, remote_spare_stack(&run->entry), O_RDWR } };

	TRY(tracee_write(&run->tracee, remote_spare_stack(&run->entry), null, sizeof(null)));
	TRY(remote_syscall(&run->tracee, run->tid, &open, what));
	TRY(remote_syscall(&run->tracee, run->tid,
			   &(struct syscall){ SYS_dup3, .args = { open.result, fd } }, what));
	return remote_syscall(&run->tracee, run->tid,
			      &(struct syscall){ SYS_close, .args = { open.result } }, what);
}

/* Only the original's output is shown. */
static struct error *silence(struct run *run)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", run->tid, fd);

		if (streams_is_held(&run->target->streams, path))
			TRY(redirect_to_null(run, fd));
	}
	return NULL;
}

struct error *snapshot_take(struct snapshot *snapshot, struct run *original,
			    const struct maps *maps)
{
	TRY(check_process(original));
	TRY(run_fork(original, &snapshot->run));
	vec_each(vma, &maps->vmas) {
		if (vma->shared || vma->lost_in_fork)
			TRY(fence_off(snapshot, vma));
	}
	return silence(&snapshot->run);
}

void snapshot_deinit(struct snapshot *snapshot)
{
	run_deinit(&snapshot->run);
	vec_free(&snapshot->fences);
}

static struct error *check_range(const struct snapshot *snapshot, const char *who,
				 struct range range)
{
	vec_each(fence, &snapshot->fences) {
		if (range.start < fence->range.end && fence->range.start < range.end)
			return not_isolated(who, fence->reason);
	}
	return NULL;
}

struct error *snapshot_check(const struct snapshot *snapshot, bool in_call,
			     const struct event *event, const struct reach *reach)
{
	const struct syscall *call = &event->syscall;
	const char *who = in_call ? "the function" : "between the calls, the program";

	if (event->kind == EVENT_SIGNAL && event->value == SIGSEGV)
		return check_range(snapshot, who,
				   (struct range){ event->address, event->address + 1 });
	if (event->kind == EVENT_SYSCALL_EXIT && call->result == -EFAULT && snapshot->fences.count)
		return not_isolated(who, snapshot->fences.at[0].reason);
	if (event->kind != EVENT_SYSCALL_ENTRY)
		return NULL;
	if (call->number != SYS_munmap)
		TRY(check_range(snapshot, who, reach->ranges[0]));

	AUTO_FREE char *reason = isolation_breach(snapshot->run.tid, event->tid, call);

	return reason ? not_isolated(who, reason) : NULL;
}
