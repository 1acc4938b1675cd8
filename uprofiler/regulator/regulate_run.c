#include "regulator/regulate_run.h"

#include <sys/param.h>
#include <sys/prctl.h>

#include "platform/module_client.h"
#include "regulator/job_control.h"
#include "util/text.h"

#define DEFAULT_BURST_NS (4 * NS_PER_MS)
/* A sleep is not that exact. */
#define MIN_SLEEP_NS (100 * NS_PER_US)
/* How often the figures are fetched where the polls decide nothing. */
#define WATCH_NS (10 * NS_PER_MS)
#define TIMEOUT_NS NS_PER_S
/* From SIGTERM to SIGKILL. */
#define GRACE_NS (2 * NS_PER_S)
/* Above the kernel's interrupt threads, since each poll is short. */
#define PRIORITY 60

static bool polls(const struct regulate_run *round)
{
	return round->spec.budgets && round->plan->config.policy == POLICY_MEMPOL;
}

static struct error *count(const struct regulate_run *round, struct event_counter *counter,
			   int model_cpu, pid_t tid, int cpu)
{
	struct model model;

	TRY(regulation_plan_model(round->plan, model_cpu, &model));
	return event_counter_add(counter, &model, tid, cpu);
}

/* Each type of core has its own events, and the program may go to any. */
static struct error *count_program(const struct regulate_run *round, struct event_counter *counter)
{
	const struct regulation_plan *plan = round->plan;

	if (regulation_plan_is_uniform(plan))
		return count(round, counter, plan->cores.at[0], round->child.spawn.pid, CPU_ANY);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &plan->cpus.inherited) || CPU_ISSET(cpu, &plan->set))
			TRY(count(round, counter, cpu, round->child.spawn.pid, cpu));
	}
	return NULL;
}

static struct error *equip_program(struct regulate_run *round, struct regulated_entity *entity)
{
	entity->ops = &regulated_entity_program;
	entity->cpu = CPU_ANY;
	entity->ptrace_throttle = &round->ptrace_throttle;
	entity->segment = round->segment.shared ? &round->segment : NULL;
	return entity->segment ? NULL : count_program(round, &entity->counter);
}

static struct error *equip_stressor(struct regulate_run *round, struct regulated_entity *entity,
				    size_t index)
{
	entity->ops = &regulated_entity_stressor;
	entity->stressor = &round->spec.stress->stressors[index];
	entity->line_bytes = access_counted_bytes(round->spec.stress->load.op);
	if (regulation_plan_stops_exactly(round->plan))
		return NULL;
	return count(round, &entity->counter, entity->cpu, entity->stressor->tid, entity->cpu);
}

static struct error *equip_core(struct regulate_run *round, struct regulated_entity *entity)
{
	entity->ops = &regulated_entity_core;
	TRY(count(round, &entity->counter, entity->cpu, EVENT_COUNTER_ALL_THREADS, entity->cpu));
	TRY(cpu_throttle_new(entity->cpu, &entity->cpu_throttle));
	if (round->plan->config.source != SOURCE_EVENT)
		return NULL;
	return count(round, &entity->cpu_throttle_counter, entity->cpu, entity->cpu_throttle->tid,
		     entity->cpu);
}

static struct error *equip_guarded(struct regulate_run *round, struct regulated_entity *entity)
{
	entity->ops = &regulated_entity_guarded;
	if (round->guard_fd < 0)
		TRY(module_open(&round->guard_fd));
	entity->guard_fd = round->guard_fd;
	TRY(regulation_plan_model(round->plan, entity->cpu, &entity->guard_model));
	return memguard_set(round->guard_fd, entity->cpu, &entity->guard_model, entity->per_s,
			    round->spec.period_ns);
}

static struct error *add_entity(struct regulate_run *round, size_t index)
{
	const struct regulation_plan *plan = round->plan;

	vec_push(&round->regulator.entities, .cpu = plan->cores.at[index],
		 .per_s = round->spec.budgets[index]);

	struct regulated_entity *entity = &round->regulator.entities.at[index];

	if (!polls(round))
		return equip_guarded(round, entity);
	if (plan->subjects == SUBJECTS_STRESSORS)
		return equip_stressor(round, entity, index);
	return plan->subjects == SUBJECTS_CORES ? equip_core(round, entity) :
						  equip_program(round, entity);
}

static struct error *prepare_program(struct regulate_run *round)
{
	struct child_spec child = round->plan->config.child;
	AUTO_FREE char *variable = NULL;

	if (polls(round) && round->plan->config.source == SOURCE_ROI) {
		TRY(segment_init(&round->segment));
		round->segment.shared->monitored = true;
		variable = segment_variable(&round->segment);
		if (child.sandbox)
			text_replace(&child.sandbox->own_file, strchr(variable, '=') + 1);
		child.variable = variable;
	}
	child.cpus = &round->plan->set;
	TRY(child_init(&round->child, &child));
	round->regulator.spec.ptrace_throttle = &round->ptrace_throttle;
	return ptrace_throttle_init(&round->ptrace_throttle, round->child.spawn.pid,
				    round->spec.budget_control || child.sandbox ? TRACEE_OWNED :
										  TRACEE_BORROWED,
				    child.sandbox);
}

struct error *regulate_run_init(struct regulate_run *round, const struct regulation_plan *plan,
				const struct regulate_run_spec *spec)
{
	round->plan = plan;
	round->spec = *spec;
	round->guard_fd = -1;
	round->bytes_per_s = xcalloc(plan->cores.count, sizeof(*round->bytes_per_s));

	uint64_t period_ns = polls(round) ? spec->period_ns : MAX(spec->period_ns, WATCH_NS);

	round->regulator.spec = (struct regulator_spec){
		.period_ns = period_ns,
		.burst_ns = spec->budget_control ?
				    period_ns :
			    plan->config.burst_ns ?:
				    MIN(MAX(DEFAULT_BURST_NS, 2 * period_ns), NS_PER_S),
		.limiter = plan->config.limiter ?: LIMITER_BUCKET,
		.global_per_s = spec->global_per_s,
		.spins = period_ns < MIN_SLEEP_NS && !plan->crowded,
		.budget_control = spec->budget_control,
	};
	if (plan->subjects == SUBJECTS_PROGRAM)
		TRY(prepare_program(round));
	for (size_t i = 0; spec->budgets && i < regulation_plan_subject_count(plan); i++)
		TRY(add_entity(round, i));
	return NULL;
}

/* What the calling thread was before it became the regulator. */
struct post {
	cpu_set_t cpus;
	int policy;
	struct sched_param param;
	long slack_ns;
};

/* One that spins is not real-time: the kernel would take its core for 50 ms of each second. */
static struct post take_post(const struct regulate_run *round)
{
	struct post post = { .slack_ns = prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0) };

	sched_getaffinity(0, sizeof(post.cpus), &post.cpus);
	pthread_getschedparam(pthread_self(), &post.policy, &post.param);
	if (round->plan->regulator_cpu != CPU_ANY)
		cpus_pin(0, round->plan->regulator_cpu);
	prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
	if (!polls(round))
		return post;

	bool first = round->spec.period_ns >= MIN_SLEEP_NS &&
		     cpus_make_realtime(pthread_self(), PRIORITY);

	/* Either way it gets the core from the subject at once. */
	if (!first && round->plan->crowded)
		sched_setscheduler(round->child.spawn.pid ?: round->spec.stress->stressors->tid,
				   SCHED_IDLE, &(struct sched_param){ 0 });
	return post;
}

static void leave_post(const struct post *post)
{
	pthread_setschedparam(pthread_self(), post->policy | SCHED_RESET_ON_FORK, &post->param);
	prctl(PR_SET_TIMERSLACK, post->slack_ns, 0, 0, 0);
	sched_setaffinity(0, sizeof(post->cpus), &post->cpus);
}

static void tell_once(const struct regulate_run *round, bool *told, bool due, const char *message)
{
	if (due && !*told && round->spec.tell)
		round->spec.tell(round->spec.context, message);
	*told |= due;
}

static void expire(struct regulate_run *round, uint64_t time_ns)
{
	if (time_ns < round->spec.duration_ns)
		return;
	regulator_clear_debt(&round->regulator);
	if (!round->expired)
		ptrace_throttle_signal(&round->ptrace_throttle, SIGTERM);
	else if (time_ns - round->spec.duration_ns > GRACE_NS)
		ptrace_throttle_kill(&round->ptrace_throttle);
	round->expired = true;
}

/* After the duration, the program stays traced only so that signals can reach all its processes. */
static struct error *poll_program(struct regulate_run *round)
{
	if (!round->outlasted)
		return regulator_poll(&round->regulator);
	if (!ptrace_throttle_serve(&round->ptrace_throttle) &&
	    round->ptrace_throttle.tracee.tasks.count)
		signals_await_child(WATCH_NS);
	ptrace_throttle_resume(&round->ptrace_throttle);
	return NULL;
}

static struct error *follow_program(struct regulate_run *round)
{
	CLEANUP(job_control_end) struct job_control suspension = job_control_begin();
	struct regulator *regulator = &round->regulator;
	struct ptrace_throttle *ptrace_throttle = &round->ptrace_throttle;
	bool told_idle = false, told_left = false;
	uint64_t ended_ns = 0;

	while (ptrace_throttle->tracee.tasks.count &&
	       !(ptrace_throttle->ended && signals_interrupted() == SIGINT)) {
		TRY(poll_program(round));
		if (round->spec.budget_control && round->spec.budget_control->ending)
			ptrace_throttle_kill(ptrace_throttle);

		uint64_t time_ns = clock_now_ns() - regulator->start_ns;
		bool stopping = job_control_serve(&suspension, ptrace_throttle);

		/* A program that is held gets no signal. */
		if (!ptrace_throttle->ended && child_pass_signal(&round->child))
			regulator_clear_debt(regulator);
		if (stopping && !round->stopping)
			regulator_clear_debt(regulator);
		round->stopping = stopping;
		/* Whoever ends bbprof with SIGTERM or SIGHUP means the program's children too. */
		if (ptrace_throttle->ended && signals_interrupted() &&
		    signals_interrupted() != SIGINT) {
			round->spec.duration_ns = MIN(round->spec.duration_ns, time_ns);
			round->spec.then_kill = true;
		}
		if (time_ns >= round->spec.duration_ns && !round->spec.then_kill) {
			round->outlasted = true;
			break;
		}
		expire(round, time_ns);
		ended_ns = ptrace_throttle->ended ? ended_ns : time_ns;
		tell_once(round, &told_idle,
			  !round->outlasted && time_ns > TIMEOUT_NS && round->segment.shared &&
				  !round->segment.counter_blocks.count,
			  "no region has started yet, so nothing limits the program");
		tell_once(round, &told_left, !round->outlasted && time_ns > ended_ns + TIMEOUT_NS,
			  "the program has ended, and its children are regulated until they do; "
			  "Ctrl-C lets them go");
	}
	return ptrace_throttle_check(ptrace_throttle) ?: spawn_check(&round->child.spawn);
}

static struct error *follow_others(struct regulate_run *round)
{
	struct regulator *regulator = &round->regulator;

	round->started = true;
	do {
		TRY(regulator_poll(regulator));
	} while (!round->ending && !signals_interrupted() &&
		 regulator->now_ns - regulator->start_ns < round->spec.duration_ns);
	return NULL;
}

/* Adds @sign times what the stressors have done so far. */
static void take_stock(struct regulate_run *round, int sign)
{
	const struct stress *stress = round->spec.stress;

	for (size_t i = 0; stress && i < stress->count; i++)
		round->bytes_per_s[i] += sign * (double)(stress->stressors[i].lines *
							 access_counted_bytes(stress->load.op));
}

struct error *regulate_run(struct regulate_run *round)
{
	CLEANUP(leave_post) UNUSED struct post post = take_post(round);
	struct regulator *regulator = &round->regulator;

	TRY(regulator_start(regulator));
	take_stock(round, -1);
	if (round->child.spawn.pid)
		spawn_release(&round->child.spawn);

	struct error *error = round->child.spawn.pid ? follow_program(round) : follow_others(round);

	take_stock(round, 1);
	round->runtime_ns = MAX(clock_now_ns() - regulator->start_ns, 1U);
	regulator_release(regulator);
	cleanup_close(&round->guard_fd);
	for (size_t i = 0; i < round->plan->cores.count; i++)
		round->bytes_per_s[i] *= 1e9 / (double)round->runtime_ns;
	return error;
}

struct error *regulate_run_await_program(struct regulate_run *round)
{
	if (!round->outlasted)
		return NULL;
	tell_once(round, &(bool){ false }, true,
		  "the time limit has ended the regulation, and the program runs on to its end; "
		  "--then kill would stop it");
	round->spec.duration_ns = ROUND_NO_END;
	return follow_program(round);
}

static void *work(void *context)
{
	struct regulate_run *round = context;

	round->error = regulate_run(round);
	round->started = round->over = true;
	return NULL;
}

struct error *regulate_run_begin(struct regulate_run *round)
{
	int cpu = round->plan->regulator_cpu;

	TRY(cpus_start_thread(&round->thread, cpu == CPU_ANY ? round->plan->cpus.target : cpu, work,
			      round));
	while (!round->started)
		clock_sleep_until(clock_now_ns() + MIN_SLEEP_NS);
	return NULL;
}

struct error *regulate_run_finish(struct regulate_run *round)
{
	round->ending = true;
	pthread_join(round->thread, NULL);
	return round->error;
}

void regulate_run_deinit(struct regulate_run *round)
{
	if (!round->plan)
		return;
	ptrace_throttle_deinit(&round->ptrace_throttle);
	regulator_deinit(&round->regulator);
	cleanup_close(&round->guard_fd);
	child_deinit(&round->child);
	segment_deinit(&round->segment);
	free(round->bytes_per_s);
}
