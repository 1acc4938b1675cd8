#include "backend/evict.h"

#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "backend/evictor_job.h"
#include "backend/flush_once.h"
#include "util/clock.h"

/* Limits the memory for decoys. A longer list uses the same decoys more than once. */
#define MAX_DECOYS 64U
/* A page flush that is delayed by more than this means that the evictor lost its core. */
#define STALL_NS 20e3
/* How long the evictor idles now and then, so that the target makes progress. */
#define IDLE_NS 1e3
/* A trial is repeated if the evictor was off its core for more than this share of the time. */
#define MAX_STALLED 0.05

REMOTE_BLOB(evictor, "uprofiler/backend/evictor.payload.bin")

struct evict {
	struct backend base;
	const struct target *target;
	struct flush_once
		once; /* its payload.code is 0 until it is loaded into the trial's process */

	/* The members below are valid during a trial. */
	struct tracee evictor;
	struct payload payload;
	struct evictor_job job;
	size_t capacity; /* number of pages that the evictor's list can hold */
	VEC(remote_addr) pages; /* the tracer's copy of the evictor's list */
	struct evictor_report first; /* the report at the start of the call */
};

#define JOB_FIELD(evict, field) ((evict)->payload.data + offsetof(struct evictor_job, field))

struct error *evict_check_cores(const struct cpus *cpus)
{
	if (cpus->helper != CPU_ANY)
		return NULL;
	return error_new(STATUS_MACHINE,
			 "allow a second core (taskset, or the container's cpuset), or name one "
			 "with --evictor-cpu",
			 "the evict back end needs two cores, and only core %d is usable",
			 cpus->target);
}

static struct error *evict_open(const struct target *target, struct backend **backend)
{
	TRY(evict_check_cores(&target->scheduling.cpus));

	struct evict *evict = xcalloc(1, sizeof(*evict));

	evict->base.ops = &evict_ops;
	evict->target = target;
	evict->once.method = arch_flush_method();
	*backend = &evict->base;
	return NULL;
}

static void evict_close(struct backend *backend)
{
	struct evict *evict = (struct evict *)backend;

	vec_free(&evict->pages);
	free(evict);
}

/*
 * Builds the evictor's list of pages, and returns whether it has changed. The more pages a pass
 * covers, the less each is slowed. So decoy pages pad the list to the selection's width, and stand
 * in for pages that are not mapped.
 */
static bool list_pages(struct evict *evict, const struct trial *trial)
{
	const struct selection *selection = evict->base.selection;
	bool changed = false;

	for (size_t i = 0; i < evict->job.count; i++) {
		bool gap = i >= selection->count || selection->pages[i] == SELECTION_GAP;
		remote_addr page = gap ? 0 : trial->addresses[selection->pages[i]];

		if (!page)
			page = evict->job.decoys + i % evict->job.decoy_count * page_bytes();
		if (i == evict->pages.count)
			vec_push(&evict->pages, 0);
		changed |= evict->pages.at[i] != page;
		evict->pages.at[i] = page;
	}
	return changed;
}

static struct error *send_pages(const struct evict *evict)
{
	return tracee_write(&evict->evictor, evict->payload.data + sizeof(evict->job),
			    evict->pages.at, evict->job.count * sizeof(*evict->pages.at));
}

static struct error *read_report(const struct evict *evict, struct evictor_report *report)
{
	return tracee_read(&evict->evictor, JOB_FIELD(evict, report), report, sizeof(*report));
}

/*
 * Returns whether the evictor has exited or stopped. It blocks every signal that it can, so any
 * wait status means that it no longer works.
 */
static bool evictor_has_stopped(const struct evict *evict)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, evict->evictor.pid, &info,
		      WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) ||
	       info.si_pid;
}

static struct error *evictor_lost(void)
{
	return error_new(STATUS_FAILED,
			 "the function may unmap memory in some runs only; make it behave the same "
			 "in every run",
			 "the evictor was killed, or lost a page that it was flushing");
}

/*
 * Asks the evictor to enter @state, and waits until it has. The target is stopped meanwhile, so the
 * tracer can afford to spin.
 */
static struct error *request_state(struct evict *evict, uint64_t state)
{
	struct evictor_report report;

	TRY(tracee_write(&evict->evictor, JOB_FIELD(evict, wanted_state), &state, sizeof(state)));
	for (;;) {
		TRY(read_report(evict, &report));
		if (report.state == state)
			return NULL;
		TRY(signals_check());
		if (evictor_has_stopped(evict))
			return evictor_lost();
		if (clock_now_ns() > evict->evictor.deadline_ns)
			return error_new(STATUS_FAILED,
					 "name an idle core with --evictor-cpu, or raise --timeout",
					 "timed out waiting for the evictor to get core %d",
					 evict->target->scheduling.cpus.helper);
	}
}

/*
 * Clones the evictor from the target, and waits for its first pass. It is a process and not a
 * thread, so that the target's signals and wait() calls never involve it.
 */
static struct error *start_evictor(struct evict *evict, struct run *run)
{
	struct regs regs = run->entry;

	TRY(remote_clone(&run->tracee, run->tid, CLONE_VM | CLONE_FILES | CLONE_FS,
			 &evict->evictor));

	pid_t pid = evict->evictor.pid;

	TRY(scheduling_place_helper(&evict->target->scheduling, pid));
	tracee_block_signals(pid);
	arch_set_call(&regs, evict->payload.code, evict->payload.data, evict->payload.data);
	TRY(tracee_set_regs(pid, &regs));
	TRY(tracee_write(&evict->evictor, evict->payload.data, &evict->job, sizeof(evict->job)));
	TRY(send_pages(evict));
	tracee_resume_task(&evict->evictor, pid, PTRACE_CONT);
	return request_state(evict, EVICTOR_FLUSHING);
}

/* Maps the evictor's code, job and decoys into the target, and starts the evictor. */
static struct error *load_evictor(struct evict *evict, struct trial *trial, size_t width)
{
	size_t decoys = MIN(width, MAX_DECOYS);
	/* Leave a free page after the job, so that a prefetcher does not cache the first decoy. */
	size_t job_bytes = page_ceil(sizeof(evict->job) + width * sizeof(uint64_t)) + page_bytes();

	TRY(remote_load(&trial->run.tracee, trial->run.tid, evictor_blob(),
			job_bytes + decoys * page_bytes(), &evict->payload));
	evict->job = (struct evictor_job){
		.wanted_state = EVICTOR_FLUSHING,
		.page_bytes = page_bytes(),
		.line_bytes = evict->once.method.line_bytes,
		.flush_variant = evict->once.method.variant,
		.stall_ticks = (uint64_t)(STALL_NS / evict->target->counter.ns_per_tick),
		.idle_ticks = (uint64_t)(IDLE_NS / evict->target->counter.ns_per_tick),
		.decoys = evict->payload.data + job_bytes,
		.decoy_count = decoys,
		.count = width,
	};
	list_pages(evict, trial);
	return start_evictor(evict, &trial->run);
}

static struct error *evict_once(void *context, struct trial *trial)
{
	struct evict *evict = context;
	const struct selection *selection = evict->base.selection;

	if (!selection->once)
		return NULL;
	if (!evict->once.payload.code)
		TRY(flush_once_load(&evict->once, trial));
	return flush_once_run(&evict->once, trial, selection->once, selection->once_count);
}

static struct error *evict_apply(void *context, struct trial *trial)
{
	struct evict *evict = context;
	size_t width = MAX(evict->base.selection->width, 1U);

	if (!trial->repeated)
		evict->once.payload.code = 0;
	TRY(evict_once(evict, trial));
	if (trial->repeated && width <= evict->capacity) {
		evict->evictor.deadline_ns = trial->run.tracee.deadline_ns;
		evict->job.count = width;
		list_pages(evict, trial);
		TRY(tracee_write(&evict->evictor, JOB_FIELD(evict, count), &evict->job.count,
				 sizeof(evict->job.count)));
		TRY(send_pages(evict));
		TRY(request_state(evict, EVICTOR_FLUSHING));
	} else {
		tracee_deinit(&evict->evictor);
		TRY(load_evictor(evict, trial, width));
		evict->capacity = width;
	}
	return read_report(evict, &evict->first);
}

static struct error *evict_suspend(void *context)
{
	return request_state(context, EVICTOR_PAUSED);
}

static struct error *evict_update(void *context, struct trial *trial)
{
	struct evict *evict = context;

	if (!list_pages(evict, trial))
		return NULL;
	TRY(request_state(evict, EVICTOR_PAUSED));
	TRY(send_pages(evict));
	return request_state(evict, EVICTOR_FLUSHING);
}

/* Computes the time of one pass, and whether the evictor ran for enough of the call. */
static struct error *evict_check(void *context, struct trial *trial)
{
	struct evict *evict = context;
	double ns_per_tick = evict->target->counter.ns_per_tick;
	uint64_t now = insn_counter();
	struct evictor_report last;

	(void)trial;
	TRY(read_report(evict, &last));
	if (evictor_has_stopped(evict))
		return evictor_lost();

	double pages = (double)(last.pages_flushed - evict->first.pages_flushed);
	double flushing = (double)(last.flush_ticks - evict->first.flush_ticks);
	double stalled = (double)(last.stalled_ticks - evict->first.stalled_ticks);

	/* A stall that has not ended is not in the report yet. */
	if (now > last.last_ticks + evict->job.stall_ticks && pages &&
	    (double)(now - last.last_ticks) > 8 * flushing / pages)
		stalled += (double)(now - last.last_ticks);
	evict->base.selection_lost = !pages || stalled > MAX_STALLED * (stalled + flushing);
	evict->base.pass_ns = pages ? flushing / pages * (double)evict->job.count * ns_per_tick : 0;
	return NULL;
}

static void evict_release(void *context)
{
	struct evict *evict = context;

	tracee_deinit(&evict->evictor);
}

const struct backend_ops evict_ops = {
	.name = "evict",
	.default_mode = MODE_DROP,
	.dilutes = true,
	.open = evict_open,
	.close = evict_close,
	.policy = {
.apply = evict_apply, .next_call = evict_once, .update = evict_update, .check = evict_check,
.suspend = evict_suspend, .allows_rewinding = true, .release = evict_release,
/* The evictor's idle periods keep the slowdown near 10. */
.max_slowdown = 10,
},
};
