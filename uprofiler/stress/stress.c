#include "stress/stress.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "insn.h"
#include "kprofiler/shared/idle.h"
#include "util/clock.h"
#include "util/parse.h"

/* A stressor works in steps of this many lines, and checks between steps whether to stop. */
#define STEP_LINES 1024U
/* A step that may be throttled is shorter, so that the count of lines grows smoothly. */
#define THROTTLED_STEP_LINES 256
/* The idle instructions that a throttled step aims for, which keeps the step short. */
#define STEP_IDLES 2048
/* Limits a stressor's buffer, so that the total for all cores cannot overflow. */
#define MAX_BYTES (1ULL << 40)

bool stress_parse(const char *text, struct stress_spec *spec)
{
	AUTO_FREE char *op = xstrdup(text);
	char *size = strchr(op, ':'), *cores = strchr(size ?: op, 'x');

	if (cores)
		*cores++ = '\0';
	if (size)
		*size++ = '\0';

	int index = parse_choice(op, access_op_names);

	*spec = (struct stress_spec){ .op = index < 0 ? KPROFILER_OP_READ :
							(enum kprofiler_op)index };
	if (index < 0 || (size && (!parse_size(size, &spec->bytes) || spec->bytes > MAX_BYTES)))
		return false;
	return !cores || parse_integer(cores, 1, CPU_SETSIZE, &spec->cores);
}

/* Initializes one walk for each span of the load. The walk of an empty span has no lines. */
static void prepare_walks(const struct stressor *stressor, struct walk *walks)
{
	const struct stress *stress = stressor->stress;

	for (size_t i = 0; i < ARRAY_SIZE(stress->load.spans); i++) {
		const struct stress_span *span = &stress->load.spans[i];
		uint64_t first = (uint64_t)(stressor - stress->stressors) * span->stride_bytes;
		struct kprofiler_access access = { stress->load.op,
						   stress->load.random ?
							   KPROFILER_PATTERN_RANDOM :
							   access_default_pattern(stress->load.op),
						   stress->vectors, .bytes = span->bytes };

		walk_init(&walks[i], span->bytes ? span->start + first : NULL, &access);
		walk_prepare(&walks[i], UINT64_MAX);
	}
}

/*
 * Spins while the stressor is at its limit, and returns how many lines it may access. Returns 0
 * only if it is to stop.
 */
static uint64_t wait_for_budget(struct stressor *stressor)
{
	uint64_t lines = stressor->lines, limit = stressor->limit_lines;

	if (limit > lines)
		return limit - lines;

	uint64_t start_ns = clock_now_ns();

	stressor->waiting = true;
	while ((limit = stressor->limit_lines) <= lines && stressor->stress->running)
		insn_relax();
	stressor->waiting = false;
	stressor->waited_ns += clock_now_ns() - start_ns;
	stressor->waits++;
	return limit - MIN(limit, lines);
}

/* Sets the throttle of @walk for one step, and returns how many lines that step accesses. */
static uint64_t plan_step(struct stressor *stressor, struct walk *walk)
{
	uint32_t accesses = stressor->stress->load.accesses;
	double idles = stressor->idles;

	if (!accesses)
		return STEP_LINES;
	atomic_store_explicit(&stressor->seen_idles, idles, memory_order_relaxed);
	if (isinf(idles)) {
		walk->throttle.chain = bbprof_idle(walk->throttle.chain, STEP_IDLES);
		return 0;
	}
	stressor->idles_remainder += idles;
	walk->throttle.accesses = accesses;
	walk->throttle.idles = (uint32_t)stressor->idles_remainder;
	stressor->idles_remainder -= walk->throttle.idles;
	return MAX((uint64_t)MIN(STEP_IDLES * accesses / (idles + 1), THROTTLED_STEP_LINES),
		   accesses);
}

static void sleep_while_idling(struct stress *stress)
{
	pthread_mutex_lock(&stress->lock);
	while (stress->idling)
		pthread_cond_wait(&stress->changed, &stress->lock);
	pthread_mutex_unlock(&stress->lock);
}

/* Goes through all spans once. Returns false if the stressor is to stop. */
static bool run_iteration(struct stressor *stressor, struct walk *walks)
{
	struct stress *stress = stressor->stress;

	for (struct walk *walk = walks; walk < walks + ARRAY_SIZE(stress->load.spans); walk++) {
		for (uint64_t left = walk->iteration_lines; left && stress->running;) {
			uint64_t budget = wait_for_budget(stressor);
			uint64_t step = plan_step(stressor, walk);
			uint64_t lines = MIN(MIN(step, left), budget);

			walk_advance(walk, lines);
			left -= lines;
			atomic_store_explicit(&stressor->lines, stressor->lines + lines,
					      memory_order_relaxed);
			if (stress->idling)
				sleep_while_idling(stress);
		}
	}
	return stress->running;
}

static void count_busy(struct stress *stress, int change)
{
	pthread_mutex_lock(&stress->lock);
	stress->busy += change;
	pthread_cond_broadcast(&stress->changed);
	pthread_mutex_unlock(&stress->lock);
}

static bool wait_for_start(struct stress *stress)
{
	pthread_mutex_lock(&stress->lock);
	while (!stress->running && !stress->exiting)
		pthread_cond_wait(&stress->changed, &stress->lock);
	pthread_mutex_unlock(&stress->lock);
	return stress->running;
}

static void *stressor_main(void *context)
{
	struct stressor *stressor = context;

	stressor->tid = gettid();
	while (wait_for_start(stressor->stress)) {
		struct walk walks[ARRAY_SIZE(stressor->stress->load.spans)];

		prepare_walks(stressor, walks);
		run_iteration(stressor, walks);
		count_busy(stressor->stress, 1);
		while (run_iteration(stressor, walks))
			;
		count_busy(stressor->stress, -1);
	}
	return NULL;
}

static struct error *add_stressor(struct stress *stress, int cpu)
{
	struct stressor *stressor = &stress->stressors[stress->count];

	*stressor = (struct stressor){ .stress = stress, .limit_lines = STRESS_NO_LIMIT };
	TRY(cpus_start_thread(&stressor->thread, cpu, stressor_main, stressor));
	stress->count++;
	return NULL;
}

struct error *stress_init(struct stress *stress, const struct cpus *cpus,
			  const struct stress_spec *spec)
{
	int others[CPU_SETSIZE];
	uint64_t usable = cpus_others(cpus, others), cores = spec->cores;

	TRY(access_check_op(spec->op, walk_widest_vectors()));
	if (!usable || cores > usable)
		return cpus_too_few("the stressors", cores, "beside the target's", usable);
	return stress_init_on(stress, &(cpu_list){ others, .count = cores ?: usable });
}

struct error *stress_init_on(struct stress *stress, const cpu_list *cpus)
{
	*stress = (struct stress){
		aligned_alloc(_Alignof(struct stressor), cpus->count * sizeof(struct stressor)),
		.vectors = walk_widest_vectors(), .lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER
	};
	if (!stress->stressors)
		abort();
	vec_each(cpu, cpus)
		TRY(add_stressor(stress, *cpu));
	return NULL;
}

void stress_deinit(struct stress *stress)
{
	if (!stress->stressors)
		return;
	pthread_mutex_lock(&stress->lock);
	stress->exiting = true;
	pthread_cond_broadcast(&stress->changed);
	pthread_mutex_unlock(&stress->lock);
	while (stress->count)
		pthread_join(stress->stressors[--stress->count].thread, NULL);
	free(stress->stressors);
	stress->stressors = NULL;
}

/* Starts or stops the stressors, and waits until all have followed. */
static void set_running(struct stress *stress, bool running)
{
	pthread_mutex_lock(&stress->lock);
	stress->running = running;
	pthread_cond_broadcast(&stress->changed);
	while (stress->busy != (running ? stress->count : 0))
		pthread_cond_wait(&stress->changed, &stress->lock);
	pthread_mutex_unlock(&stress->lock);
}

void stress_start(struct stress *stress, const struct stress_load *load)
{
	set_running(stress, false);
	stress->load = *load;
	set_running(stress, true);
}

void stress_stop(struct stress *stress)
{
	set_running(stress, false);
}

void stress_idle(struct stress *stress, uint64_t ns)
{
	stress->idling = true;
	clock_sleep_until(clock_now_ns() + ns);
	pthread_mutex_lock(&stress->lock);
	stress->idling = false;
	pthread_cond_broadcast(&stress->changed);
	pthread_mutex_unlock(&stress->lock);
}

void stress_throttle(struct stress *stress, double idles)
{
	for (size_t i = 0; i < stress->count; i++)
		stress->stressors[i].idles = idles;
}

bool stress_is_settled(const struct stress *stress)
{
	for (size_t i = 0; i < stress->count; i++) {
		const struct stressor *stressor = &stress->stressors[i];

		if (stressor->seen_idles != stressor->idles ||
		    (stressor->limit_lines <= stressor->lines && !stressor->waiting))
			return false;
	}
	return true;
}

uint64_t stress_bytes(const struct stress *stress)
{
	uint64_t lines = 0;

	for (size_t i = 0; i < stress->count; i++)
		lines += stress->stressors[i].lines;
	return lines * access_counted_bytes(stress->load.op);
}
