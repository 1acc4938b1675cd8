#include "membench/stress.h"

#include <string.h>
#include <sys/param.h>

#include "util/parse.h"
#include "util/text.h"

/* Between two looks at whether to stop. */
#define STEP_LINES 4096U
#define MOST_BYTES (1ULL << 40)

struct stressor {
	struct stress *stress;
	pthread_t thread;
};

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
	if (index < 0 || (size && (!parse_size(size, &spec->bytes) || spec->bytes > MOST_BYTES)))
		return false;
	return !cores || parse_integer(cores, 1, CPU_SETSIZE, &spec->cores);
}

/* A walk for each span, which has no lines if the span is empty. */
static void prepare(const struct stressor *stressor, struct walk *walks)
{
	const struct stress *stress = stressor->stress;

	for (size_t i = 0; i < ARRAY_SIZE(stress->load.spans); i++) {
		const struct stress_span *span = &stress->load.spans[i];
		uint64_t first = (uint64_t)(stressor - stress->stressors) * span->stride_bytes;
		struct kprofiler_access access = { stress->load.op,
						   access_usual_pattern(stress->load.op),
						   stress->vectors, .bytes = span->bytes };

		walk_init(&walks[i], span->bytes ? span->start + first : NULL, &access);
		walk_prepare(&walks[i], UINT64_MAX);
	}
}

/* Returns whether to go on. */
static bool go_through(const struct stress *stress, struct walk *walks)
{
	for (struct walk *walk = walks; walk < walks + ARRAY_SIZE(stress->load.spans); walk++) {
		for (uint64_t at = 0; at < walk->lap_lines && stress->wanted; at += STEP_LINES)
			walk_advance(walk, MIN(STEP_LINES, walk->lap_lines - at));
	}
	return stress->wanted;
}

static void count_busy(struct stress *stress, int change)
{
	pthread_mutex_lock(&stress->lock);
	stress->busy += change;
	pthread_cond_broadcast(&stress->changed);
	pthread_mutex_unlock(&stress->lock);
}

static bool await_work(struct stress *stress)
{
	pthread_mutex_lock(&stress->lock);
	while (!stress->wanted && !stress->ending)
		pthread_cond_wait(&stress->changed, &stress->lock);
	pthread_mutex_unlock(&stress->lock);
	return stress->wanted;
}

static void *work(void *context)
{
	const struct stressor *stressor = context;

	while (await_work(stressor->stress)) {
		struct walk walks[ARRAY_SIZE(stressor->stress->load.spans)];

		prepare(stressor, walks);
		go_through(stressor->stress, walks);
		count_busy(stressor->stress, 1);
		while (go_through(stressor->stress, walks))
			;
		count_busy(stressor->stress, -1);
	}
	return NULL;
}

static struct error *add_stressor(struct stress *stress, int cpu)
{
	struct stressor *stressor = &stress->stressors[stress->count];

	stressor->stress = stress;
	TRY(cpus_start_thread(&stressor->thread, cpu, work, stressor));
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
		return error_new(STATUS_MACHINE,
				 usable ? "leave xCORES out, to use all that there are" :
					  "let bbprof use at least two cores",
				 "the stressors need %s beside the target's, and there %s %llu",
				 text_count(cores ?: 1, "core").text, usable == 1 ? "is" : "are",
				 (unsigned long long)usable);
	*stress = (struct stress){ xcalloc(usable, sizeof(*stress->stressors)),
				   .vectors = walk_widest_vectors(),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	while (stress->count < (cores ?: usable))
		TRY(add_stressor(stress, others[stress->count]));
	return NULL;
}

void stress_deinit(struct stress *stress)
{
	if (!stress->stressors)
		return;
	pthread_mutex_lock(&stress->lock);
	stress->ending = true;
	pthread_cond_broadcast(&stress->changed);
	pthread_mutex_unlock(&stress->lock);
	while (stress->count)
		pthread_join(stress->stressors[--stress->count].thread, NULL);
	free(stress->stressors);
	stress->stressors = NULL;
}

static void switch_to(struct stress *stress, bool wanted)
{
	pthread_mutex_lock(&stress->lock);
	stress->wanted = wanted;
	pthread_cond_broadcast(&stress->changed);
	while (stress->busy != (wanted ? stress->count : 0))
		pthread_cond_wait(&stress->changed, &stress->lock);
	pthread_mutex_unlock(&stress->lock);
}

void stress_start(struct stress *stress, const struct stress_load *load)
{
	switch_to(stress, false);
	stress->load = *load;
	switch_to(stress, true);
}

void stress_stop(struct stress *stress)
{
	switch_to(stress, false);
}
