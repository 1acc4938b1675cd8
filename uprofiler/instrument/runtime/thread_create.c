/*
 * Makes a thread that is started inside a region count towards that region until the thread ends.
 */
#include <stdlib.h>

#include "runtime.h"

/* The vtable of libstdc++'s std::thread::_State, whose layout is fixed by its ABI. */
struct state_vtable {
	void (*destroy)(void *state);
	void (*destroy_and_free)(void *state);
	void (*run)(void *state);
};

/* A thread that was started inside a region. */
struct spawn {
	const struct state_vtable *vtable; /* first, so that a spawn can act as a _State */
	const struct bbprof_context *context;
	void *(*start)(void *);
	void *argument;
	struct spawn *next;
};

/* The list of such threads that are still running. rt_lock() protects it. */
static struct spawn *spawned;

static void *clone_of(void *plain)
{
	uint64_t unseen = 0;

	return bbprof_rt_twin(plain, &unseen);
}

/* Adds a thread to the list. Returns NULL if the caller is in no counted region, or on failure. */
static struct spawn *spawn_new(void *argument)
{
	struct spawn *spawn = bbprof_rt_context() && !rt_busy ? calloc(1, sizeof(*spawn)) : NULL;

	if (!spawn)
		return NULL;
	spawn->context = bbprof_rt_context();
	spawn->argument = argument;
	rt_busy = true;
	rt_lock();
	spawn->next = spawned;
	__atomic_store_n(&spawned, spawn, __ATOMIC_RELAXED);
	rt_unlock();
	rt_busy = false;
	return spawn;
}

static void spawn_free(void *spawn)
{
	rt_busy = true;
	rt_lock();
	for (struct spawn **link = &spawned; *link; link = &(*link)->next) {
		if (*link == spawn) {
			__atomic_store_n(link, (*link)->next, __ATOMIC_RELAXED);
			break;
		}
	}
	rt_unlock();
	rt_busy = false;
	free(spawn);
}

uint64_t rt_spawned_count(const struct bbprof_tally *stats)
{
	uint64_t count = 0;

	if (!__atomic_load_n(&spawned, __ATOMIC_RELAXED))
		return 0;
	rt_lock();
	for (const struct spawn *spawn = spawned; spawn; spawn = spawn->next) {
		for (const struct bbprof_context *context = spawn->context; context;
		     context = rt_at(context->outer))
			count += context->tally == rt_offset(stats);
	}
	rt_unlock();
	return count;
}

void rt_spawned_clear(void)
{
	spawned = NULL;
}

void *bbprof_rt_spawn(void *(*start)(void *), void *argument)
{
	struct spawn *spawn = spawn_new(argument);

	if (spawn)
		spawn->start = start;
	return spawn;
}

void *bbprof_rt_run_spawn(void *argument)
{
	struct spawn *spawn = argument;
	void *(*start)(void *) = (void *(*)(void *))clone_of((void *)spawn->start);
	void *result;

	pthread_cleanup_push(spawn_free, spawn);

	uint64_t mark = bbprof_rt_join(spawn->context);

	result = start(spawn->argument);
	bbprof_rt_leave(mark);
	pthread_cleanup_pop(1);
	return result;
}

int bbprof_rt_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			     void *(*start)(void *), void *argument)
{
	struct spawn *spawn = bbprof_rt_spawn(start, argument);

	if (!spawn)
		return pthread_create(thread, attributes, start, argument);

	int error = pthread_create(thread, attributes, bbprof_rt_run_spawn, spawn);

	if (error)
		spawn_free(spawn);
	return error;
}

static const struct state_vtable *vtable_of(void *state)
{
	return *(const struct state_vtable **)state;
}

/* Implements _State::_M_run(): runs the wrapped state inside the regions of its creator. */
static void run_state(void *self)
{
	struct spawn *spawn = self;
	void (*run)(void *) = (void (*)(void *))clone_of((void *)vtable_of(spawn->argument)->run);
	uint64_t mark = bbprof_rt_join(spawn->context);

	run(spawn->argument);
	bbprof_rt_leave(mark);
}

static void free_state(void *self)
{
	struct spawn *spawn = self;

	vtable_of(spawn->argument)->destroy_and_free(spawn->argument);
	spawn_free(spawn);
}

void bbprof_rt_std_thread(void **state)
{
	static const struct state_vtable vtable = { free_state, free_state, run_state };
	struct spawn *spawn = spawn_new(*state);

	if (!spawn)
		return;
	spawn->vtable = &vtable;
	*state = spawn;
}
