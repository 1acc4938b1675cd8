#include "commands/inject/critical_task.h"

#include <sys/param.h>

#include "target/real_run.h"

/* How often a trial is repeated if another process preempted it. */
#define MAX_REPEATS 3
/* A call may take this many times its usual time, on top of the timeout. */
#define MAX_SLOWDOWN 20

static struct error *phase_start(struct critical_task *task)
{
	const struct inject_config *config = task->config;

	return memory_phase_init(&task->phase, config->phase_bytes, config->walk_bytes,
				 config->random);
}

static struct error *phase_run(struct critical_task *task, double *ns)
{
	*ns = memory_phase_run(&task->phase);
	return signals_check();
}

static const struct critical_task_ops phase_ops = { .start = phase_start, .run = phase_run };

static struct error *trials_start(struct critical_task *task)
{
	return session_start(&task->session);
}

static struct error *trials_run(struct critical_task *task, double *ns)
{
	static const struct trial_policy policy = { .allows_rewinding = true,
						    .max_slowdown = MAX_SLOWDOWN };
	struct timing timing = { .preempted = true };

	for (int i = 0; timing.preempted && i <= MAX_REPEATS; i++)
		TRY(session_trial(&task->session, &policy, &timing));
	*ns = timing.elapsed_ns;
	task->overhead_ns = timing.overhead_ns;
	return NULL;
}

static struct error *trials_finish(struct critical_task *task, warning_list *warnings)
{
	return session_finish(&task->session, warnings);
}

static const struct critical_task_ops trials_ops = { trials_start, trials_run, trials_finish,
						     .has_session = true };

static struct error *live_start(struct critical_task *task)
{
	struct target *target = &task->session.target;
	struct run *run = &task->live;

	task->session.has_run = true;
	TRY(start_run(run, target, RUN_REAL,
		      target->spec.show_output ? OUTPUT_SHOW : OUTPUT_DISCARD, 1));
	if (!remote_is_filtered(&run->tracee, run->tid))
		TRY(remote_measure_latency(&run->tracee, run->tid, &target->latency));
	run->tracee.watch_syscalls = run->sigtrap.handler;
	return NULL;
}

static struct error *live_run(struct critical_task *task, double *ns)
{
	struct run *run = &task->live;
	uint64_t left_ns = task->deadline_ns - MIN(clock_now_ns(), task->deadline_ns);
	bool limited = task->deadline_ns && left_ns < task->config->target.timeout_ns;

	run_renew_deadline(run);
	if (limited)
		run->tracee.deadline_ns = clock_now_ns() + left_ns;

	struct error *error = run_to_entry(run, NULL) ?: calls_make(run, NULL);

	if (error && error->cause == CAUSE_TIMEOUT && limited) {
		error_free(error);
		return NULL;
	}
	if (error && (error->cause == CAUSE_EXITED || error->cause == CAUSE_DETACH) && run->calls) {
		error_free(error);
		return NULL;
	}
	TRY(error);
	task->session.threaded |= run->tracee.threaded;
	*ns = target_elapsed_ns(run->target, &run->tracee.stopwatch);
	task->overhead_ns = target_overhead_ns(run->target, &run->tracee.stopwatch);
	return NULL;
}

static struct error *live_finish(struct critical_task *task, warning_list *warnings)
{
	struct run *run = &task->live;

	if (run->end.kind == EVENT_NONE && !task->config->target.then_kill) {
		run_renew_deadline(run);
		TRY(finish_run(run));
	}
	run_warn_of_status(run, warnings);
	return NULL;
}

static const struct critical_task_ops live_ops = { live_start, live_run, live_finish,
						   .has_session = true };

struct error *critical_task_init(struct critical_task *task, const struct inject_config *config,
				 int cpu)
{
	struct target_spec spec = config->target;

	task->config = config;
	task->ops = !spec.program ? &phase_ops : config->steers ? &live_ops : &trials_ops;
	spec.cpu = cpu;
	if (spec.program)
		return session_init(&task->session, &spec);
	return cpus_move_to(cpu);
}

struct error *critical_task_finish(struct critical_task *task, warning_list *warnings)
{
	return task->ops->finish ? task->ops->finish(task, warnings) : NULL;
}

double critical_task_resolution_ns(const struct critical_task *task)
{
	return task->ops->has_session ? task->session.target.counter.resolution_ns :
					task->phase.counter.resolution_ns;
}

void critical_task_warn(const struct critical_task *task, double ns, warning_list *warnings)
{
	const struct session *session = &task->session;

	if (task->ops->has_session) {
		session_warn(session, warnings);
		warning_remove(warnings, "unmeasured_memory");
		warning_remove(warnings, "aslr");
	}
	if (ns < MIN_CALL_PER_OVERHEAD * task->overhead_ns)
		warning_add(warnings, "too_short", "name a caller that does more work",
			    "the call takes %s, which is too short compared with the %s that "
			    "tracing it takes",
			    text_duration(ns).text, text_duration(task->overhead_ns).text);
	else if (ns * task->config->bound < 2 * critical_task_resolution_ns(task))
		warning_add(warnings, "too_short", "use a longer task, or a wider bound",
			    "the task takes %s, so the clock's resolution of %s is too coarse for "
			    "the bound",
			    text_duration(ns).text,
			    text_duration(critical_task_resolution_ns(task)).text);
}

void critical_task_deinit(struct critical_task *task)
{
	run_deinit(&task->live);
	if (task->ops && task->ops->has_session)
		session_deinit(&task->session);
	memory_phase_deinit(&task->phase);
	*task = (struct critical_task){ 0 };
}
