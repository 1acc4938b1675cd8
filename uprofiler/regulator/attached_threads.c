#include "regulator/attached_threads.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "platform/cgroup.h"
#include "ptrace/attach.h"
#include "ptrace/syscall_restart.h"
#include "util/clock.h"

/* The kernel does not announce that a thread has joined a group, so the group is scanned. */
#define MIN_SCAN_INTERVAL_NS (20 * NS_PER_MS)
/* The interval is at least this many times the processor time of a scan. */
#define SCAN_INTERVAL_FACTOR 50

/* Each thread takes a descriptor for each event. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void note_missed(struct attached_threads *attached, struct error *error)
{
	if (attached->missed)
		error_free(error);
	else
		attached->missed = error;
}

static void count_thread(struct attached_threads *attached, pid_t tid)
{
	if (event_counter_has_thread(attached->counter, tid))
		return;
	vec_each(entry, &attached->models)
		note_missed(attached, event_counter_add_thread(attached->counter, &entry->model,
							       tid, entry->cpu));
}

/* Closes the counters of threads that are no longer traced. */
static void drop_stale_counters(struct attached_threads *attached)
{
	thread_list stale AUTO_VEC = { 0 };

	vec_each(group, &attached->counter->groups) {
		if (!tracee_task(&attached->throttle->tracee, group->tid))
			vec_push(&stale, group->tid);
	}
	vec_each(tid, &stale)
		event_counter_remove_thread(attached->counter, *tid);
}

/* Follows a thread's life. A new thread stops before its first instruction, so all of it counts. */
static void on_wait_status(void *context, pid_t tid, struct wait_status wait_status)
{
	struct attached_threads *attached = context;
	const struct task *task = tracee_task(&attached->throttle->tracee, tid);

	/* A thread that calls exec takes its leader's id, and a set-user-ID file ends its events.
	 */
	if (wait_status.kind == WAIT_STATUS_EXEC)
		drop_stale_counters(attached);
	if (!task || wait_status.kind == WAIT_STATUS_EXEC)
		event_counter_remove_thread(attached->counter, tid);
	if (task && !ptrace_throttle_is_releasing(attached->throttle, tid))
		count_thread(attached, tid);
}

/* Spares idle threads a stop, which would restart a timeout or interrupt a stalled transfer. */
static bool has_run(void *context, pid_t tid)
{
	const struct attached_threads *attached = context;

	vec_each(group, &attached->counter->groups) {
		if (group->tid == tid && group->has_run)
			return true;
	}
	return false;
}

/* Starts to trace a member of the group, unless it is a kernel thread or is exiting. */
static struct error *seize_member(struct tracee *tracee, pid_t tid)
{
	/* The kernel has already attached us to a thread that a traced one has created. */
	if (tracee_seize_thread(tracee, tid) || proc_status_number(tid, "TracerPid") == gettid()) {
		tracee_add_child_task(tracee, tid);
		if (tracee_task(tracee, tid))
			syscall_restart_note_wait(tracee_task(tracee, tid));
		return NULL;
	}

	struct error *error =
		attach_check((pid_t)proc_status_number(tid, "Tgid")) ?:
			error_new(STATUS_FAILED, "end any debugger or strace on it first",
				  "cannot trace thread %d", tid);

	if (proc_status_number(tid, "VmSize"))
		return error;
	error_free(error);
	return NULL;
}

static struct error *scan_group(struct attached_threads *attached)
{
	struct ptrace_throttle *throttle = attached->throttle;
	thread_list members AUTO_VEC = { 0 };

	if (!cgroup_read_threads(attached->cgroup, &members)) {
		/* A file that is open while its group is removed gives ENODEV. */
		attached->is_removed = errno == ENOENT || errno == ENODEV;
		return attached->is_removed ?
			       NULL :
			       error_system("cannot read the control group %s", attached->cgroup);
	}
	vec_each(task, &throttle->tracee.tasks) {
		bool has_left = !cgroup_threads_contain(&members, task->tid);

		ptrace_throttle_set_releasing(throttle, task, has_left);
		if (has_left)
			event_counter_remove_thread(attached->counter, task->tid);
	}
	vec_each(tid, &members) {
		if (!tracee_task(&throttle->tracee, *tid))
			note_missed(attached, seize_member(&throttle->tracee, *tid));
		if (tracee_task(&throttle->tracee, *tid))
			count_thread(attached, *tid);
	}
	return NULL;
}

static uint64_t thread_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

struct error *attached_threads_update(struct attached_threads *attached)
{
	if (!attached->cgroup || clock_now_ns() < attached->next_scan_ns)
		return NULL;

	uint64_t before_ns = thread_time_ns();

	TRY(scan_group(attached));

	uint64_t cost_ns = thread_time_ns() - before_ns;

	attached->next_scan_ns =
		clock_now_ns() + MAX(MIN_SCAN_INTERVAL_NS, SCAN_INTERVAL_FACTOR * cost_ns);
	return NULL;
}

static struct error *attach_process(struct attached_threads *attached)
{
	struct tracee *tracee = &attached->throttle->tracee;
	struct error *error = attach_all_threads(tracee);

	/* The threads that were attached before a failure must be served too. */
	vec_each(task, &tracee->tasks)
		task->child = true;
	TRY(error);
	vec_each(task, &tracee->tasks)
		count_thread(attached, task->tid);
	return NULL;
}

struct error *attached_threads_init(struct attached_threads *attached,
				    const struct regulation_plan *plan,
				    struct ptrace_throttle *throttle, struct event_counter *counter)
{
	*attached = (struct attached_threads){ plan->cgroup, throttle, .counter = counter };
	/* A group has no first process, so it gets an id that none of its threads has. */
	ptrace_throttle_init_empty(throttle, plan->config.pid ?: getpid());
	throttle->on_wait_status = on_wait_status;
	throttle->has_run = has_run;
	throttle->context = attached;
	raise_descriptor_limit();
	TRY(regulation_plan_thread_models(plan, &attached->models));
	TRY(attached->cgroup ? scan_group(attached) : attach_process(attached));

	/* A thread that cannot be held from the start is an error, and a later one a warning. */
	struct error *error = attached->missed;

	attached->missed = NULL;
	return error;
}

bool attached_threads_have_ended(const struct attached_threads *attached)
{
	return attached->cgroup ? attached->is_removed : !attached->throttle->tracee.tasks.count;
}

void attached_threads_deinit(struct attached_threads *attached)
{
	vec_free(&attached->models);
	error_free(attached->missed);
}
