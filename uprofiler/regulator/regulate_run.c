#include "regulator/regulate_run.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "platform/module_client.h"
#include "regulator/job_control.h"
#include "util/text.h"

#define DEFAULT_BURST_NS (4 * NS_PER_MS)
/* The regulator spins through shorter periods, since a sleep is not precise enough for them. */
#define MIN_SLEEP_NS (100 * NS_PER_US)
/* The shortest period when the regulator only collects statistics, as under MemGuard. */
#define MONITOR_PERIOD_NS (10 * NS_PER_MS)
/* How long a suspicious state must last before the user gets a note about it. */
#define NOTE_DELAY_NS NS_PER_S
/* The time between SIGTERM and SIGKILL. */
#define GRACE_NS (2 * NS_PER_S)
/* The real-time priority. It is above the kernel's interrupt threads, since each poll is short. */
#define PRIORITY 60

/* Returns whether this run enforces budgets by polling (MemPol). */
static bool is_polling(const struct regulate_run *run)
{
	return run->spec.budgets && run->plan->config.policy == POLICY_MEMPOL;
}

/*
 * Returns whether to poll early after a resume. That is for traced threads at the default period,
 * unless a controller relies on the period or each poll would preempt the subject.
 */
static bool polls_early(const struct regulate_run *run)
{
	const struct regulation_plan *plan = run->plan;

	return is_polling(run) && !plan->config.periods_ns.count && !run->spec.budget_control &&
	       !plan->shares_core &&
	       (plan->subjects == SUBJECTS_PROGRAM || plan->subjects == SUBJECTS_ATTACHED);
}

static struct error *add_counter(const struct regulate_run *run, struct event_counter *counter,
				 int model_cpu, pid_t tid, int cpu)
{
	struct model model;

	TRY(regulation_plan_model(run->plan, model_cpu, &model));
	return event_counter_add(counter, &model, tid, cpu);
}

static struct error *add_program_counters(const struct regulate_run *run,
					  struct event_counter *counter)
{
	core_model_list models AUTO_VEC = { 0 };

	TRY(regulation_plan_thread_models(run->plan, &models));
	vec_each(entry, &models)
		TRY(event_counter_add(counter, &entry->model, run->child.spawn.pid, entry->cpu));
	return NULL;
}

static struct error *init_program_entity(struct regulate_run *run, struct regulated_entity *entity)
{
	entity->ops = &regulated_entity_program;
	entity->cpu = CPU_ANY;
	entity->ptrace_throttle = &run->ptrace_throttle;
	entity->segment = run->segment.shared ? &run->segment : NULL;
	if (entity->segment || run->plan->subjects == SUBJECTS_ATTACHED)
		return NULL;
	return add_program_counters(run, &entity->counter);
}

static struct error *init_stressor_entity(struct regulate_run *run, struct regulated_entity *entity,
					  size_t index)
{
	entity->ops = &regulated_entity_stressor;
	entity->stressor = &run->spec.stress->stressors[index];
	entity->line_bytes = access_counted_bytes(run->spec.stress->load.op);
	if (regulation_plan_stops_exactly(run->plan))
		return NULL;
	return add_counter(run, &entity->counter, entity->cpu, entity->stressor->tid, entity->cpu);
}

static struct error *init_core_entity(struct regulate_run *run, struct regulated_entity *entity)
{
	entity->ops = &regulated_entity_core;
	TRY(add_counter(run, &entity->counter, entity->cpu, EVENT_COUNTER_ALL_THREADS,
			entity->cpu));
	TRY(cpu_throttle_new(entity->cpu, run->plan->covers_system, &entity->cpu_throttle));
	if (run->plan->config.source != SOURCE_EVENT)
		return NULL;
	return add_counter(run, &entity->cpu_throttle_counter, entity->cpu,
			   entity->cpu_throttle->tid, entity->cpu);
}

static struct error *init_memguard_entity(struct regulate_run *run, struct regulated_entity *entity)
{
	entity->ops = &regulated_entity_memguard;
	if (run->memguard_fd < 0)
		TRY(module_open(&run->memguard_fd));
	entity->memguard_fd = run->memguard_fd;
	TRY(regulation_plan_model(run->plan, entity->cpu, &entity->memguard_model));
	return memguard_set(run->memguard_fd, entity->cpu, &entity->memguard_model, entity->per_s,
			    run->spec.period_ns, run->plan->covers_system);
}

static struct error *add_entity(struct regulate_run *run, size_t index)
{
	const struct regulation_plan *plan = run->plan;

	vec_push(&run->regulator.entities, .cpu = plan->cores.at[index],
		 .per_s = run->spec.budgets[index]);

	struct regulated_entity *entity = &run->regulator.entities.at[index];

	if (!is_polling(run))
		return init_memguard_entity(run, entity);
	if (plan->subjects == SUBJECTS_STRESSORS)
		return init_stressor_entity(run, entity, index);
	return plan->subjects == SUBJECTS_CORES ? init_core_entity(run, entity) :
						  init_program_entity(run, entity);
}

static struct error *prepare_program(struct regulate_run *run)
{
	struct child_spec child = run->plan->config.child;
	AUTO_FREE char *variable = NULL;

	if (is_polling(run) && run->plan->config.source == SOURCE_ROI) {
		TRY(segment_init(&run->segment));
		run->segment.shared->monitored = true;
		variable = segment_variable(&run->segment);
		if (child.sandbox)
			text_replace(&child.sandbox->own_file, strchr(variable, '=') + 1);
		child.variable = variable;
	}
	child.cpus = &run->plan->subject_cpus;
	TRY(child_init(&run->child, &child));
	run->regulator.spec.ptrace_throttle = &run->ptrace_throttle;
	return ptrace_throttle_init(&run->ptrace_throttle, run->child.spawn.pid,
				    run->spec.budget_control || child.sandbox ? TRACEE_OWNED :
										TRACEE_INDEPENDENT,
				    child.sandbox);
}

struct error *regulate_run_init(struct regulate_run *run, const struct regulation_plan *plan,
				const struct regulate_run_spec *spec)
{
	run->plan = plan;
	run->spec = *spec;
	run->memguard_fd = -1;
	run->bytes_per_s = xcalloc(plan->cores.count, sizeof(*run->bytes_per_s));

	uint64_t period_ns =
		is_polling(run) ? spec->period_ns : MAX(spec->period_ns, MONITOR_PERIOD_NS);

	run->regulator.spec = (struct regulator_spec){
		.period_ns = period_ns,
		.burst_ns = spec->budget_control ?
				    period_ns :
			    plan->config.burst_ns ?:
				    MIN(MAX(DEFAULT_BURST_NS, 2 * period_ns), NS_PER_S),
		.limiter = plan->config.limiter ?: LIMITER_BUCKET,
		.global_per_s = spec->global_per_s,
		.spins = period_ns < MIN_SLEEP_NS && !plan->shares_core,
		.polls_early = polls_early(run),
		.budget_control = spec->budget_control,
	};
	if (plan->subjects == SUBJECTS_PROGRAM)
		TRY(prepare_program(run));
	for (size_t i = 0; spec->budgets && i < regulation_plan_subject_count(plan); i++)
		TRY(add_entity(run, i));
	return NULL;
}

/* The calling thread's scheduling settings from before it became the regulator. */
struct saved_sched {
	cpu_set_t cpus;
	int policy;
	struct sched_param param;
	long slack_ns;
};

/*
 * Gives the calling thread the regulator's core, timer slack and priority, and returns its old
 * settings. A regulator that spins does not get real-time priority, because real-time throttling
 * would take its core away for 50 ms of each second.
 */
static struct saved_sched set_regulator_sched(const struct regulate_run *run)
{
	struct saved_sched saved = { .slack_ns = prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0) };

	sched_getaffinity(0, sizeof(saved.cpus), &saved.cpus);
	pthread_getschedparam(pthread_self(), &saved.policy, &saved.param);
	if (run->plan->regulator_cpu != CPU_ANY)
		cpus_pin(0, run->plan->regulator_cpu);
	prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
	if (!is_polling(run))
		return saved;

	bool realtime =
		run->spec.period_ns >= MIN_SLEEP_NS && cpus_make_realtime(pthread_self(), PRIORITY);

	/* On a shared core, the regulator must preempt the subject as soon as it wakes. */
	if (!realtime && run->plan->shares_core)
		sched_setscheduler(run->child.spawn.pid ?: run->spec.stress->stressors->tid,
				   SCHED_IDLE, &(struct sched_param){ 0 });
	return saved;
}

static void restore_sched(const struct saved_sched *saved)
{
	pthread_setschedparam(pthread_self(), saved->policy | SCHED_RESET_ON_FORK, &saved->param);
	prctl(PR_SET_TIMERSLACK, saved->slack_ns, 0, 0, 0);
	sched_setaffinity(0, sizeof(saved->cpus), &saved->cpus);
}

static void notify_once(const struct regulate_run *run, bool *notified, bool due,
			const char *message)
{
	if (due && !*notified && run->spec.notify)
		run->spec.notify(run->spec.context, message);
	*notified |= due;
}

/* Sends the program SIGTERM at the time limit, and SIGKILL after GRACE_NS more. */
static void kill_at_time_limit(struct regulate_run *run, uint64_t time_ns)
{
	if (time_ns < run->spec.duration_ns)
		return;
	regulator_clear_debt(&run->regulator);
	if (!run->expired)
		ptrace_throttle_signal(&run->ptrace_throttle, SIGTERM);
	else if (time_ns - run->spec.duration_ns > GRACE_NS)
		ptrace_throttle_kill(&run->ptrace_throttle);
	run->expired = true;
}

/*
 * Polls once. After the time limit it only serves ptrace stops: the program stays traced so that
 * signals can reach all its processes.
 */
static struct error *poll_program(struct regulate_run *run)
{
	if (!run->outlasted)
		return regulator_poll(&run->regulator);
	if (!ptrace_throttle_serve(&run->ptrace_throttle) &&
	    run->ptrace_throttle.tracee.tasks.count)
		signals_await_child(MONITOR_PERIOD_NS);
	ptrace_throttle_resume(&run->ptrace_throttle);
	return NULL;
}

static struct error *regulate_program(struct regulate_run *run)
{
	CLEANUP(job_control_end) struct job_control job_control = job_control_begin();
	struct regulator *regulator = &run->regulator;
	struct ptrace_throttle *ptrace_throttle = &run->ptrace_throttle;
	bool notified_no_region = false, notified_children = false;
	uint64_t ended_ns = 0;

	while (ptrace_throttle->tracee.tasks.count &&
	       !(ptrace_throttle->ended && signals_interrupted() == SIGINT)) {
		TRY(poll_program(run));
		if (run->spec.budget_control && run->spec.budget_control->ending)
			ptrace_throttle_kill(ptrace_throttle);

		uint64_t time_ns = clock_now_ns() - regulator->start_ns;
		bool stopping = job_control_serve(&job_control, ptrace_throttle);

		/* A throttled program cannot receive a signal, so clear its debt to let it run. */
		if (!ptrace_throttle->ended && child_pass_signal(&run->child))
			regulator_clear_debt(regulator);
		if (stopping && !run->stopping)
			regulator_clear_debt(regulator);
		run->stopping = stopping;
		/* SIGTERM or SIGHUP to bbprof also ends the children that the program left. */
		if (ptrace_throttle->ended && signals_interrupted() &&
		    signals_interrupted() != SIGINT) {
			run->spec.duration_ns = MIN(run->spec.duration_ns, time_ns);
			run->spec.then_kill = true;
		}
		if (time_ns >= run->spec.duration_ns && !run->spec.then_kill) {
			run->outlasted = true;
			break;
		}
		kill_at_time_limit(run, time_ns);
		ended_ns = ptrace_throttle->ended ? ended_ns : time_ns;
		notify_once(run, &notified_no_region,
			    !run->outlasted && time_ns > NOTE_DELAY_NS && run->segment.shared &&
				    !run->segment.counter_blocks.count,
			    "no code region has started yet, so nothing limits the program");
		notify_once(run, &notified_children,
			    !run->outlasted && time_ns > ended_ns + NOTE_DELAY_NS,
			    "the program has ended, and its children are regulated until they do; "
			    "Ctrl-C leaves them running unregulated");
	}
	return ptrace_throttle_check(ptrace_throttle) ?: spawn_check(&run->child.spawn);
}

/* Follows the attached threads between two polls. */
static struct error *update_attached(struct regulate_run *run)
{
	struct ptrace_throttle *throttle = &run->ptrace_throttle;

	TRY(attached_threads_update(&run->attached));
	/* While a control group is empty, the regulator has nothing to serve and only sleeps. */
	run->regulator.spec.ptrace_throttle = throttle->tracee.tasks.count ? throttle : NULL;
	return NULL;
}

static struct error *regulate_attached(struct regulate_run *run)
{
	struct regulator *regulator = &run->regulator;
	bool notified_empty = false, notified_children = false;
	uint64_t time_ns, ended_ns = 0, populated_ns = 0;

	do {
		TRY(update_attached(run));
		TRY(regulator_poll(regulator));
		time_ns = regulator->now_ns - regulator->start_ns;
		ended_ns = run->ptrace_throttle.ended ? ended_ns : time_ns;
		populated_ns = regulator->spec.ptrace_throttle ? time_ns : populated_ns;
		notify_once(run, &notified_children, time_ns > ended_ns + NOTE_DELAY_NS,
			    "the process has ended, and its children are regulated until they do");
		notify_once(run, &notified_empty, time_ns > populated_ns + NOTE_DELAY_NS,
			    "the control group is empty, and is regulated until it is removed");
	} while (!attached_threads_have_ended(&run->attached) && !signals_interrupted() &&
		 time_ns < run->spec.duration_ns);
	return NULL;
}

static struct error *regulate_without_program(struct regulate_run *run)
{
	struct regulator *regulator = &run->regulator;

	run->started = true;
	do {
		TRY(regulator_poll(regulator));
	} while (!run->ending && !signals_interrupted() &&
		 regulator->now_ns - regulator->start_ns < run->spec.duration_ns);
	return NULL;
}

/*
 * Adds @sign times each stressor's byte count to bytes_per_s. Calls with -1 before the run and +1
 * after it leave the difference.
 */
static void add_stressor_bytes(struct regulate_run *run, int sign)
{
	const struct stress *stress = run->spec.stress;

	for (size_t i = 0; stress && i < stress->count; i++)
		run->bytes_per_s[i] += sign * (double)(stress->stressors[i].lines *
						       access_counted_bytes(stress->load.op));
}

struct error *regulate_run(struct regulate_run *run)
{
	CLEANUP(restore_sched) UNUSED struct saved_sched saved = set_regulator_sched(run);
	struct regulator *regulator = &run->regulator;

	TRY(regulator_start(regulator));
	add_stressor_bytes(run, -1);
	if (run->child.spawn.pid)
		spawn_release(&run->child.spawn);

	struct error *error = run->child.spawn.pid   ? regulate_program(run) :
			      run->attached.throttle ? regulate_attached(run) :
						       regulate_without_program(run);

	add_stressor_bytes(run, 1);
	run->runtime_ns = MAX(clock_now_ns() - regulator->start_ns, 1U);
	regulator_release(regulator);
	cleanup_close(&run->memguard_fd);
	for (size_t i = 0; i < run->plan->cores.count; i++)
		run->bytes_per_s[i] *= 1e9 / (double)run->runtime_ns;
	return error;
}

/* The tracer is a thread of its own, since its exit is the last step of detaching. */
static void *tracer_thread(void *context)
{
	struct regulate_run *run = context;
	bool notified = false;

	run->error = attached_threads_init(&run->attached, run->plan, &run->ptrace_throttle,
					   &run->regulator.entities.at->counter) ?: regulate_run(run);
	for (uint64_t start_ns = clock_now_ns(); !ptrace_throttle_leave(&run->ptrace_throttle);)
		notify_once(run, &notified, clock_now_ns() > start_ns + NOTE_DELAY_NS,
			    "the regulation has ended, and bbprof waits for a system call that it "
			    "has interrupted; after a second Ctrl-C it does so in the background");
	return NULL;
}

struct error *regulate_run_attached(struct regulate_run *run)
{
	errno = pthread_create(&run->thread, NULL, tracer_thread, run);
	if (errno)
		return error_system("cannot start a thread");
	pthread_join(run->thread, NULL);
	return run->error;
}

struct error *regulate_run_await_program(struct regulate_run *run)
{
	if (!run->outlasted)
		return NULL;
	notify_once(run, &(bool){ false }, true,
		    "the time limit has ended the regulation, and the program runs on to its end; "
		    "--then kill would stop it");
	run->spec.duration_ns = REGULATE_RUN_NO_END;
	return regulate_program(run);
}

static void *regulator_thread(void *context)
{
	struct regulate_run *run = context;

	run->error = regulate_run(run);
	run->started = run->done = true;
	return NULL;
}

struct error *regulate_run_begin(struct regulate_run *run)
{
	int cpu = run->plan->regulator_cpu;

	TRY(cpus_start_thread(&run->thread, cpu == CPU_ANY ? run->plan->cpus.target : cpu,
			      regulator_thread, run));
	while (!run->started)
		clock_sleep_until(clock_now_ns() + MIN_SLEEP_NS);
	return NULL;
}

struct error *regulate_run_finish(struct regulate_run *run)
{
	run->ending = true;
	pthread_join(run->thread, NULL);
	return run->error;
}

void regulate_run_deinit(struct regulate_run *run)
{
	if (!run->plan)
		return;
	ptrace_throttle_deinit(&run->ptrace_throttle);
	attached_threads_deinit(&run->attached);
	regulator_deinit(&run->regulator);
	cleanup_close(&run->memguard_fd);
	child_deinit(&run->child);
	segment_deinit(&run->segment);
	free(run->bytes_per_s);
}
