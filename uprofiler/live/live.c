#include "live/live.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "arch/flush_check.h"
#include "memmap/loaded_objects.h"
#include "process/front_end.h"
#include "ptrace/attach.h"
#include "ptrace/detach.h"
#include "util/proc.h"

/* The tracer thread looks this often for a stop whose SIGCHLD another thread of ours has taken. */
#define IDLE_POLL_NS (10 * NS_PER_MS)
/* A thread cannot be stopped until its child of vfork() has called exec, which gets this long. */
#define VFORK_TIMEOUT_NS (10 * NS_PER_S)
/* The main stack is assumed to grow to this size at most. */
#define STACK_LIMIT_BYTES (8 << 20)

static struct error *filter_refusal(const struct tracee *tracee)
{
	return error_new(STATUS_MACHINE,
			 "run bbprof as root and outside any container, so that it can suspend the "
			 "filter for its own system calls",
			 "process %d has a seccomp filter, which could kill it when it is measured",
			 tracee->pid);
}

struct error *live_open_process(struct run *run, struct target *target)
{
	struct tracee *tracee = &run->tracee;
	pid_t pid = target->spec.pid;

	*run = (struct run){ target, .layout.mappings = &target->mappings, .tid = pid };
	tracee_init(tracee, pid, TRACEE_INDEPENDENT, &target->scheduling);
	if (geteuid() && remote_is_filtered(tracee, pid))
		return filter_refusal(tracee);
	if (proc_status_mask(pid, "SigIgn") & SIGNAL_BIT(SIGTRAP))
		return error_new(STATUS_FAILED, "start it without ignoring that signal",
				 "process %d ignores SIGTRAP, which a breakpoint would undo", pid);
	if (proc_stat(pid).state == 'T')
		return error_new(STATUS_FAILED, "continue it with \"kill -CONT\"",
				 "process %d is stopped", pid);
	TRY(tracee_open_memory(tracee));
	return loader_entry_point(tracee, &tracee->scratch);
}

struct error *live_inject(struct live *live, pid_t tid, injection *work, void *context)
{
	const struct tracee *tracee = &live->run->tracee;
	bool is_filtered = remote_is_filtered(tracee, tid);

	if (is_filtered && (geteuid() || !tracee_suspend_seccomp(tracee, tid, true)))
		return filter_refusal(tracee);

	struct error *error = work(context, tid);

	if (is_filtered)
		tracee_suspend_seccomp(tracee, tid, false);
	return error;
}

/* Holds some thread, if possible one that has no transfer to complete. *@tid is 0 if there is none.
 */
static struct error *hold_any_thread(struct live *live, pid_t *tid)
{
	thread_list threads AUTO_VEC = proc_threads(live->run->tracee.pid);
	bool held = false;

	/* An interruption means nothing to a thread that runs, so those are tried first. */
	for (int takes_any = 0; takes_any < 2; takes_any++) {
		vec_each(candidate, &threads) {
			*tid = *candidate;
			if (takes_any || proc_stat(*tid).state != 'S')
				TRY(live_hold_thread(live, *tid, &held));
			if (held)
				return NULL;
		}
	}
	*tid = 0;
	return NULL;
}

/* Waits until no thread is inside injected code, or has yet to report a breakpoint. */
static struct error *drain_threads(struct live *live)
{
	struct tracee *tracee = &live->run->tracee;
	thread_list threads AUTO_VEC = { 0 };
	bool held;

	vec_each(task, &tracee->tasks)
		vec_push(&threads, task->tid);
	vec_each(tid, &threads) {
		if (proc_stat(*tid).state == 'S')
			continue;
		TRY(live_hold_thread(live, *tid, &held));
		live_release(live);
	}
	return NULL;
}

static bool has_thread_in_vfork(const struct tracee *tracee)
{
	vec_each(task, &tracee->tasks) {
		if (task->in_vfork)
			return true;
	}
	return false;
}

struct error *live_inject_anywhere(struct live *live, injection *work, void *context)
{
	uint64_t deadline_ns = clock_now_ns() + VFORK_TIMEOUT_NS;
	struct event event;
	pid_t tid = 0;

	TRY(hold_any_thread(live, &tid));
	while (!tid && has_thread_in_vfork(&live->run->tracee)) {
		TRY(live_next_event(live, deadline_ns, &event));
		TRY(hold_any_thread(live, &tid));
	}
	if (!tid)
		return error_new(STATUS_FAILED, "check that it is still running",
				 "no thread of process %d can be stopped", live->run->tracee.pid);

	uint64_t start_ticks = live->stop_ticks;
	struct error *error = live_inject(live, tid, work, context);

	live_note_pause(live, insn_counter() - start_ticks);
	return error;
}

struct advice {
	struct tracee *tracee;
	struct range range;
	int advice;
	bool *accepted;
};

static struct error *inject_advice(void *context, pid_t tid)
{
	const struct advice *advice = context;

	return remote_advise(advice->tracee, tid, advice->range, advice->advice, advice->accepted);
}

struct error *live_advise(struct live *live, struct range range, int advice, bool *accepted)
{
	return live_inject_anywhere(
		live, inject_advice,
		&(struct advice){ &live->run->tracee, range, advice, accepted });
}

struct error *live_split_huge_page(struct live *live, remote_addr start, bool *accepted)
{
	__auto_type pages = &live->trial_huge_pages;

	/* MADV_COLD splits a huge page that it covers only in part. */
	TRY(live_advise(live, (struct range){ start, start + page_bytes() }, MADV_COLD, accepted));
	for (size_t i = pages->count; i--;) {
		if (pages->at[i] == start)
			pages->at[i] = pages->at[--pages->count];
	}
	return NULL;
}

static struct error *unmap_code(void *context, pid_t tid)
{
	struct live *live = context;

	return injected_code_unmap(&live->code, &live->run->tracee, tid);
}

static struct error *remove_code(struct live *live)
{
	live_release(live);
	TRY(drain_threads(live));
	while (live->trial_huge_pages.count && !live->run->replaced) {
		TRY(live_split_huge_page(live, live->trial_huge_pages.at[0], &(bool){ false }));
		live_release(live);
	}
	return injected_code_is_mapped(&live->code) ? live_inject_anywhere(live, unmap_code, live) :
						      NULL;
}

static bool has_partial_transfer(const struct tracee *tracee)
{
	vec_each(task, &tracee->tasks) {
		if (task->restarted.is_partial)
			return true;
	}
	return false;
}

/*
 * Detaches from the threads that are stopped, or whose system call bbprof has changed. The others
 * need no interruption: the kernel detaches them when the tracer thread ends.
 */
static struct error *detach(struct live *live)
{
	struct run *run = live->run;
	struct tracee *tracee = &run->tracee;
	struct event event;

	tracee_release_held(tracee);
	while (has_partial_transfer(tracee))
		TRY(live_next_event(live, UINT64_MAX / 2, &event));
	for (size_t i = tracee->tasks.count; i--;) {
		const struct task *task = &tracee->tasks.at[i];

		if (!task->stopped && !task->restarted.return_pc)
			tracee_forget_task(tracee, task->tid);
	}
	return tracee_detach(tracee, UINT64_MAX, &run->end);
}

/* Leaves the process as it was. */
static void clean_up(void *context)
{
	struct live *live = context;
	struct run *run = live->run;
	struct tracee *tracee = &run->tracee;
	bool was_ending = tracee->is_ending;

	live->sampler = NULL;
	tracee->is_ending = true;

	struct error *error = run->end.kind ? NULL : remove_code(live);

	if (error && !run->end.kind && !run->replaced)
		run->target->spec.warn(error->message,
				       "pages of bbprof stay mapped in the process");
	error_free(error);
	tracee_release_held(tracee);
	if (live->thread.is_started && !run->end.kind)
		error_free(detach(live));
	tracee->is_ending = was_ending;
	tracee->is_live = false;
	front_end_exit_if_gone();
}

/* Answers the process's next stop, if one comes soon. Returns false after a failure or an
 * interrupt. */
static bool serve_process(void *context)
{
	struct live *live = context;
	struct tracee *tracee = &live->run->tracee;
	struct event event;

	if (live->run->end.kind || live->run->replaced)
		return false;
	live->failure = signals_check();
	if (live->failure)
		return false;
	tracee_release_held(tracee);
	tracee_resume(tracee);
	if (tracee_has_wait_status(tracee))
		live->failure = live_next_event(live, UINT64_MAX / 2, &event);
	else
		tracee->must_poll_all = !signals_await_child(IDLE_POLL_NS);
	tracee_resume(tracee);
	return !live->failure;
}

static struct error *attach(void *context)
{
	struct live *live = context;
	struct tracee *tracee = &live->run->tracee;
	pid_t tid = 0;

	tracee->is_live = true;
	TRY(attach_all_threads(tracee));
	fault_signals_note_masks(&live->signals, tracee);
	/* The first breakpoint could already reset this handler. */
	if (proc_catches_signal(tracee->pid, SIGTRAP))
		TRY(hold_any_thread(live, &tid));
	return tid ? fault_signals_save_handlers(live, tid) : NULL;
}

struct error *live_attach(struct live *live, struct run *run)
{
	static const struct tracer_ops ops = { attach, serve_process, clean_up };

	live->run = run;
	/* An emulator keeps no deadline, and its pauses are so long that pacing would take hours.
	 */
	live->is_paced = !cache_is_emulated();
	return tracer_thread_start(&live->thread, &ops, live);
}

void live_adopt(struct live *live, struct run *run)
{
	live->run = run;
	run->tracee.is_live = true;
	run->tracee.watch_syscalls = false;
	fault_signals_note_masks(&live->signals, &run->tracee);
}

struct work_request {
	struct live *live;
	tracer_work *work;
	void *context;
};

static struct error *serve_request(void *context)
{
	const struct work_request *request = context;
	struct live *live = request->live;

	live->call_pauses_ns = 0;

	struct error *error = request->work(request->context);

	live_release(live);
	return error;
}

struct error *live_execute(struct live *live, tracer_work *work, void *context)
{
	struct work_request request = { live, work, context };

	if (!live->thread.is_started)
		return serve_request(&request);

	struct error *error = NULL;

	if (tracer_thread_call(&live->thread, serve_request, &request, &error))
		return error;
	error = live->failure ?: error_new(STATUS_FAILED, NULL, "bbprof has detached");
	live->failure = NULL;
	return error;
}

struct error *live_read_layout(struct run *run, remote_addr sp)
{
	struct layout *layout = &run->layout;
	CLEANUP(maps_deinit) struct maps maps;
	remote_addr heap_start = 0;

	TRY(maps_read(&maps, run->tracee.pid, MAPS_BRIEF));
	vec_each(vma, &maps.vmas) {
		if (strcmp(vma->path, "[heap]") != 0)
			continue;
		heap_start = heap_start ?: vma->range.start;
		layout_set_area(layout, (struct area){ vma->range, heap_start, MAPPING_HEAP,
						       .region = REGION_HEAP });
	}
	/* A process that has ended has no mappings, and its last ones still name its pages. */
	if (maps.vmas.count)
		layout_rebuild(layout, &maps, sp, STACK_LIMIT_BYTES);
	return NULL;
}

void live_deinit(struct live *live)
{
	if (!live->run)
		return;
	if (live->thread.is_started)
		tracer_thread_stop(&live->thread);
	else
		clean_up(live);
	fault_signals_deinit(&live->signals);
	injected_code_forget(&live->code);
	vec_free(&live->known_entries);
	vec_free(&live->trial_huge_pages);
	error_free(live->failure);
	*live = (struct live){ .longest_pause_ns = live->longest_pause_ns };
}
