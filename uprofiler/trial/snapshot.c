#include "trial/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

#include "util/file.h"

/* A program that has created more POSIX timers than this is assumed to have one left. */
#define MAX_TIMER_ID 1000

static struct error *not_isolated(const char *who, const char *reason)
{
	return error_because(CAUSE_NOT_ISOLATED,
			     error_new(STATUS_FAILED, NULL, "%s %s", who, reason));
}

/* Injects a call on timers, and leaves it to the caller to judge the call's result. */
static struct error *try_timer_call(struct run *run, struct syscall *call)
{
	struct error *error =
		remote_syscall(&run->tracee, run->tid, call, "read the target's timers");

	if (!syscall_failed(call->result))
		return error;
	error_free(error);
	return NULL;
}

/*
 * Sets *@found if the program may have a POSIX timer. /proc/PID/timers would need
 * CONFIG_CHECKPOINT_RESTORE. The ids of a process count up from 0, so a new one bounds the others.
 */
static struct error *find_posix_timer(struct run *run, bool *found)
{
	remote_addr spare = remote_spare_stack(&run->entry);
	struct syscall create = { SYS_timer_create, .args = { CLOCK_MONOTONIC, 0, spare } };
	int id;

	TRY(try_timer_call(run, &create));
	*found = create.result == -EAGAIN;
	if (create.result)
		return NULL;
	TRY(tracee_read(&run->tracee, spare, &id, sizeof(id)));
	TRY(try_timer_call(run, &(struct syscall){ SYS_timer_delete, .args = { id } }));
	for (*found = id > MAX_TIMER_ID; !*found && id--;) {
		struct syscall call = { SYS_timer_getoverrun, .args = { id } };

		TRY(try_timer_call(run, &call));
		*found = call.result != -EINVAL;
	}
	return NULL;
}

/*
 * Fails if the program has a timer running. A fork would never get the timer's signal, and the
 * original would get it while it waits.
 */
static struct error *check_timers(struct run *run)
{
	static const int kinds[] = { ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF };
	bool running;

	TRY(find_posix_timer(run, &running));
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

	/* A snapshot would be a sibling of the fork, and so a child of the program. */
	if (run->tracee.follows_forks)
		return not_isolated("the function", "runs in a child process");
	if (tracee_count_threads(&run->tracee) > 1)
		return not_isolated("the program", "has other threads");
	TRY(check_timers(run));
	if (strtoull(file_field(status, "SigPnd") ?: "", NULL, 16) ||
	    strtoull(file_field(status, "ShdPnd") ?: "", NULL, 16))
		return not_isolated("the program", "has a signal pending");
	return NULL;
}

/* Write-protects shared memory, or reserves the range of a mapping that the fork did not copy. */
static struct error *forbid_access(struct snapshot *snapshot, const struct vma *vma)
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
	vec_push(&snapshot->forbidden, vma->range, reason);
	return remote_syscall(&snapshot->run.tracee, snapshot->run.tid, &call,
			      "protect memory in a snapshot");
}

/* Makes descriptor @fd of the run refer to a newly opened @path, at @offset. */
static struct error *replace_descriptor(struct run *run, int fd, const char *path, int flags,
					off_t offset)
{
	const char *what = "give a snapshot a file of its own";
	remote_addr name = remote_spare_stack(&run->entry) - strlen(path);
	struct syscall open = { SYS_openat, .args = { AT_FDCWD, name, flags } };

	TRY(tracee_write(&run->tracee, name, path, strlen(path) + 1));
	TRY(remote_syscall(&run->tracee, run->tid, &open, what));

	struct syscall calls[] = { { SYS_lseek, .args = { open.result, offset, SEEK_SET } },
				   { SYS_dup3, .args = { open.result, fd, flags & O_CLOEXEC } },
				   { SYS_close, .args = { open.result } } };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		TRY(remote_syscall(&run->tracee, run->tid, &calls[i], what));
	return NULL;
}

/* Redirects the run's held output to /dev/null, since only the original's output is shown. */
static struct error *discard_output(struct run *run)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", run->tid, fd);

		if (streams_is_held(&run->target->streams, path))
			TRY(replace_descriptor(run, fd, "/dev/null", O_RDWR, 0));
	}
	return NULL;
}

struct error *snapshot_take(struct snapshot *snapshot, struct run *original,
			    const struct maps *maps)
{
	TRY(check_process(original));
	TRY(run_fork(original, &snapshot->run));
	vec_each(vma, &maps->vmas) {
		if (vma->sealed && (vma->lost_in_fork || (vma->shared && (vma->prot & PROT_WRITE))))
			return not_isolated("the program",
					    "has sealed memory that a fork does not copy");
		if (vma->sealed)
			continue;
		if (vma->shared || vma->lost_in_fork)
			TRY(forbid_access(snapshot, vma));
	}
	TRY(discard_output(&snapshot->run));

	descriptor_list *shared = &snapshot->run.tracee.sandbox->shared;

	shared->count = 0;
	return descriptors_of(snapshot->run.tid, shared);
}

/* Gives the run a file offset of its own for @fd. A writable file is replaced by a copy. */
static struct error *reopen_file(struct run *run, int fd)
{
	struct sandbox *sandbox = run->tracee.sandbox;
	AUTO_FREE char *link = xasprintf("/proc/%d/fd/%d", run->tid, fd);
	AUTO_FREE char *own_link = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE char *info = file_read("/proc/%d/fdinfo/%d", run->tid, fd);
	int flags = (int)strtol(file_field(info, "flags") ?: "", NULL, 8);
	const char *path = own_link;

	if (flags & O_ACCMODE) {
		CLEANUP(resolved_path_deinit)
		struct resolved_path file =
			overlay_resolve(&sandbox->overlay, run->tid, AT_FDCWD, link, true);

		path = file.file ? overlay_copy_up(&sandbox->overlay, &file, flags) : NULL;
	}
	if (!path)
		return not_isolated("the function", "writes to a file that cannot be copied");
	return replace_descriptor(run, fd, path, flags & ~(O_NOFOLLOW | O_TMPFILE),
				  strtoll(file_field(info, "pos") ?: "", NULL, 10));
}

void snapshot_stop_sharing(struct snapshot *snapshot, int fd)
{
	descriptor_list *shared = &snapshot->run.tracee.sandbox->shared;

	vec_push(&snapshot->reopened, fd);
	vec_each(descriptor, shared) {
		if (descriptor->fd == fd)
			*descriptor = shared->at[--shared->count];
	}
}

struct error *snapshot_reopen_files(const struct snapshot *snapshot, struct run *copy)
{
	vec_each(fd, &snapshot->reopened)
		TRY(reopen_file(copy, *fd));
	return NULL;
}

void snapshot_deinit(struct snapshot *snapshot)
{
	run_deinit(&snapshot->run);
	vec_free(&snapshot->forbidden);
	vec_free(&snapshot->reopened);
}

static struct error *check_range(const struct snapshot *snapshot, const char *who,
				 struct range range)
{
	vec_each(forbidden, &snapshot->forbidden) {
		if (range.start < forbidden->range.end && forbidden->range.start < range.end)
			return not_isolated(who, forbidden->reason);
	}
	return NULL;
}

struct error *snapshot_check(const struct snapshot *snapshot, bool in_call,
			     const struct event *event, const struct syscall_ranges *affected)
{
	const struct syscall *call = &event->syscall;
	const char *who = in_call ? "the function" : "between the calls, the program";

	if (event->kind == EVENT_SIGNAL && event->value == SIGSEGV)
		return check_range(snapshot, who,
				   (struct range){ event->address, event->address + 1 });
	if (event->kind == EVENT_SYSCALL_EXIT && call->result == -EFAULT &&
	    snapshot->forbidden.count)
		return not_isolated(who, snapshot->forbidden.at[0].reason);
	if (event->kind != EVENT_SYSCALL_ENTRY)
		return NULL;
	return call->number == SYS_munmap ? NULL : check_range(snapshot, who, affected->ranges[0]);
}
