#include "regulator/regulate_run.h"

#include <sys/param.h>
#include <sys/prctl.h>

#include "platform/module_client.h"
#include "regulator/job_control.h"
#include "util/text.h"

#define USUAL_BURST_NS (4 * NS_PER_MS)
/* A sleep is not that exact. */
#define LEAST_SLEEP_NS (100 * NS_PER_US)
/* How often the figures are fetched where the polls decide nothing. */
#define WATCH_NS (10 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S
/* From SIGTERM to SIGKILL. */
#define GRACE_NS (2 * NS_PER_S)
/* Above the kernel's interrupt threads, since each poll is short. */
#define PRIORITY 60

static bool polls(const struct round *round)
{
	return round->spec.budgets && round->setup->mandate.policy == POLICY_MEMPOL;
}

static struct error *count(const struct round *round, struct odometer *odometer, int model_cpu,
			   pid_t tid, int cpu)
{
	struct model model;

	TRY(setup_model(round->setup, model_cpu, &model));
	return odometer_add(odometer, &model, tid, cpu);
}

/* Each type of core has its own events, and the program may go to any. */
static struct error *count_program(const struct round *round, struct odometer *odometer)
{
	const struct setup *setup = round->setup;

	if (setup_is_uniform(setup))
		return count(round, odometer, setup->cores.at[0], round->child.spawn.pid, CPU_ANY);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &setup->cpus.inherited) || CPU_ISSET(cpu, &setup->set))
			TRY(count(round, odometer, cpu, round->child.spawn.pid, cpu));
	}
	return NULL;
}

static struct error *equip_program(struct round *round, struct spender *spender)
{
	spender->ops = &spender_program;
	spender->cpu = CPU_ANY;
	spender->leash = &round->leash;
	spender->segment = round->segment.shared ? &round->segment : NULL;
	return spender->segment ? NULL : count_program(round, &spender->odometer);
}

static struct error *equip_stressor(struct round *round, struct spender *spender, size_t index)
{
	spender->ops = &spender_stressor;
	spender->stressor = &round->spec.stress->stressors[index];
	spender->line_bytes = access_counted_bytes(round->spec.stress->load.op);
	if (setup_stops_exactly(round->setup))
		return NULL;
	return count(round, &spender->odometer, spender->cpu, spender->stressor->tid, spender->cpu);
}

static struct error *equip_core(struct round *round, struct spender *spender)
{
	spender->ops = &spender_core;
	TRY(count(round, &spender->odometer, spender->cpu, ODOMETER_ALL_THREADS, spender->cpu));
	TRY(holder_new(spender->cpu, &spender->holder));
	if (round->setup->mandate.source != SOURCE_EVENT)
		return NULL;
	return count(round, &spender->holders, spender->cpu, spender->holder->tid, spender->cpu);
}

static struct error *equip_guarded(struct round *round, struct spender *spender)
{
	spender->ops = &spender_guarded;
	if (round->guard_fd < 0)
		TRY(module_open(&round->guard_fd));
	spender->guard_fd = round->guard_fd;
	TRY(setup_model(round->setup, spender->cpu, &spender->guard_model));
	return guard_set(round->guard_fd, spender->cpu, &spender->guard_model, spender->per_s,
			 round->spec.period_ns);
}

static struct error *add_spender(struct round *round, size_t index)
{
	const struct setup *setup = round->setup;

	vec_push(&round->regulator.spenders, .cpu = setup->cores.at[index],
		 .per_s = round->spec.budgets[index]);

	struct spender *spender = &round->regulator.spenders.at[index];

	if (!polls(round))
		return equip_guarded(round, spender);
	if (setup->subjects == SUBJECTS_STRESSORS)
		return equip_stressor(round, spender, index);
	return setup->subjects == SUBJECTS_CORES ? equip_core(round, spender) :
						   equip_program(round, spender);
}

static struct error *prepare_program(struct round *round)
{
	struct child_spec child = round->setup->mandate.child;
	AUTO_FREE char *variable = NULL;

	if (polls(round) && round->setup->mandate.source == SOURCE_ROI) {
		TRY(segment_init(&round->segment));
		round->segment.shared->monitored = true;
		variable = segment_variable(&round->segment);
		if (child.sandbox)
			text_replace(&child.sandbox->own_file, strchr(variable, '=') + 1);
		child.variable = variable;
	}
	child.cpus = &round->setup->set;
	TRY(child_init(&round->child, &child));
	round->regulator.spec.leash = &round->leash;
	return leash_init(&round->leash, round->child.spawn.pid,
			  round->spec.lever || child.sandbox ? TRACEE_OWNED : TRACEE_BORROWED,
			  child.sandbox);
}

struct error *round_init(struct round *round, const struct setup *setup,
			 const struct round_spec *spec)
{
	round->setup = setup;
	round->spec = *spec;
	round->guard_fd = -1;
	round->bytes_per_s = xcalloc(setup->cores.count, sizeof(*round->bytes_per_s));

	uint64_t period_ns = polls(round) ? spec->period_ns : MAX(spec->period_ns, WATCH_NS);

	round->regulator.spec = (struct regulator_spec){
		.period_ns = period_ns,
		.burst_ns = spec->lever		    ? period_ns :
			    setup->mandate.burst_ns ?:
					  MIN(MAX(USUAL_BURST_NS, 2 * period_ns), NS_PER_S),
		.limiter = setup->mandate.limiter ?: LIMITER_BUCKET,
		.global_per_s = spec->global_per_s,
		.spins = period_ns < LEAST_SLEEP_NS && !setup->crowded,
		.lever = spec->lever,
	};
	if (setup->subjects == SUBJECTS_PROGRAM)
		TRY(prepare_program(round));
	for (size_t i = 0; spec->budgets && i < setup_subject_count(setup); i++)
		TRY(add_spender(round, i));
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
static struct post take_post(const struct round *round)
{
	struct post post = { .slack_ns = prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0) };

	sched_getaffinity(0, sizeof(post.cpus), &post.cpus);
	pthread_getschedparam(pthread_self(), &post.policy, &post.param);
	if (round->setup->regulator_cpu != CPU_ANY)
		cpus_pin(0, round->setup->regulator_cpu);
	prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
	if (!polls(round))
		return post;

	bool first = round->spec.period_ns >= LEAST_SLEEP_NS &&
		     cpus_make_realtime(pthread_self(), PRIORITY);

	/* Either way it gets the core from the subject at once. */
	if (!first && round->setup->crowded)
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

static void tell_once(const struct round *round, bool *told, bool due, const char *message)
{
	if (due && !*told && round->spec.tell)
		round->spec.tell(round->spec.context, message);
	*told |= due;
}

static void expire(struct round *round, uint64_t time_ns)
{
	if (time_ns < round->spec.duration_ns)
		return;
	regulator_forgive(&round->regulator);
	if (!round->expired)
		leash_signal(&round->leash, SIGTERM);
	else if (time_ns - round->spec.duration_ns > GRACE_NS)
		leash_kill(&round->leash);
	round->expired = true;
}

/* After the duration, the program stays traced only so that signals can reach all its processes. */
static struct error *poll_program(struct round *round)
{
	if (!round->outlasted)
		return regulator_poll(&round->regulator);
	if (!leash_serve(&round->leash) && round->leash.tracee.tasks.count)
		signals_await_child(WATCH_NS);
	leash_release(&round->leash);
	return NULL;
}

static struct error *follow_program(struct round *round)
{
	CLEANUP(suspension_end) struct suspension suspension = suspension_begin();
	struct regulator *regulator = &round->regulator;
	struct leash *leash = &round->leash;
	bool told_idle = false, told_left = false;
	uint64_t ended_ns = 0;

	while (leash->tracee.tasks.count && !(leash->ended && signals_interrupted() == SIGINT)) {
		TRY(poll_program(round));
		if (round->spec.lever && round->spec.lever->ending)
			leash_kill(leash);

		uint64_t time_ns = clock_now_ns() - regulator->start_ns;
		bool stopping = suspension_serve(&suspension, leash);

		/* A program that is held gets no signal. */
		if (!leash->ended && child_pass_signal(&round->child))
			regulator_forgive(regulator);
		if (stopping && !round->stopping)
			regulator_forgive(regulator);
		round->stopping = stopping;
		/* Whoever ends bbprof with SIGTERM or SIGHUP means the program's children too. */
		if (leash->ended && signals_interrupted() && signals_interrupted() != SIGINT) {
			round->spec.duration_ns = MIN(round->spec.duration_ns, time_ns);
			round->spec.then_kill = true;
		}
		if (time_ns >= round->spec.duration_ns && !round->spec.then_kill) {
			round->outlasted = true;
			break;
		}
		expire(round, time_ns);
		ended_ns = leash->ended ? ended_ns : time_ns;
		tell_once(round, &told_idle,
			  !round->outlasted && time_ns > PATIENCE_NS && round->segment.shared &&
				  !round->segment.sheets.count,
			  "no region has started yet, so nothing limits the program");
		tell_once(round, &told_left, !round->outlasted && time_ns > ended_ns + PATIENCE_NS,
			  "the program has ended, and its children are regulated until they do; "
			  "Ctrl-C lets them go");
	}
	return leash_check(leash) ?: spawn_check(&round->child.spawn);
}

static struct error *follow_others(struct round *round)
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
static void take_stock(struct round *round, int sign)
{
	const struct stress *stress = round->spec.stress;

	for (size_t i = 0; stress && i < stress->count; i++)
		round->bytes_per_s[i] += sign * (double)(stress->stressors[i].lines *
							 access_counted_bytes(stress->load.op));
}

struct error *round_run(struct round *round)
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
	for (size_t i = 0; i < round->setup->cores.count; i++)
		round->bytes_per_s[i] *= 1e9 / (double)round->runtime_ns;
	return error;
}

struct error *round_await_program(struct round *round)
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
	struct round *round = context;

	round->error = round_run(round);
	round->started = round->over = true;
	return NULL;
}

struct error *round_begin(struct round *round)
{
	int cpu = round->setup->regulator_cpu;

	TRY(cpus_start_thread(&round->thread, cpu == CPU_ANY ? round->setup->cpus.target : cpu,
			      work, round));
	while (!round->started)
		clock_sleep_until(clock_now_ns() + LEAST_SLEEP_NS);
	return NULL;
}

struct error *round_finish(struct round *round)
{
	round->ending = true;
	pthread_join(round->thread, NULL);
	return round->error;
}

void round_deinit(struct round *round)
{
	if (!round->setup)
		return;
	leash_deinit(&round->leash);
	regulator_deinit(&round->regulator);
	cleanup_close(&round->guard_fd);
	child_deinit(&round->child);
	segment_deinit(&round->segment);
	free(round->bytes_per_s);
}
