/*
 * A thread of bbprof that traces a process. A traced thread stops for every signal and fork until
 * its tracer answers, so the tracer must not be the thread that reads symbols, fits a regression or
 * waits for a terminal. That thread sends it work instead.
 */
#pragma once

#include <pthread.h>

#include "util/error.h"

typedef struct error *tracer_work(void *context);

struct tracer_ops {
	tracer_work *start;
	/* Waits for a SIGCHLD or a short time, and acts on it. Returns false to end the thread. */
	bool (*serve)(void *context);
	/* The thread's last step, also after start() has failed. */
	void (*finish)(void *context);
};

/* All zeroes until tracer_thread_start(). */
struct tracer_thread {
	bool is_started;
	pthread_t id;
	const struct tracer_ops *ops;
	void *context;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	tracer_work *work; /* the work that is pending or in progress, or NULL */
	void *work_context;
	struct error *error; /* the outcome of the last work */
	bool should_end, has_ended;
};

/* Starts the thread, and waits for ops->start(). Call tracer_thread_stop() even after a failure. */
FALLIBLE tracer_thread_start(struct tracer_thread *thread, const struct tracer_ops *ops,
			     void *context);
/* Has the thread call @work, and sets *@error. Returns false if the thread has ended instead. */
bool tracer_thread_call(struct tracer_thread *thread, tracer_work *work, void *context,
			struct error **error);
void tracer_thread_stop(struct tracer_thread *thread);
