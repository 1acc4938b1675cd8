#include "live/tracer_thread.h"

#include <errno.h>
#include <signal.h>

#include "platform/cpus.h"

/* A stopped thread waits for the tracer, so the tracer outranks the usual real-time threads. */
#define TRACER_PRIORITY 98

/* Does the pending work, if any. Returns false if the thread should end. */
static bool do_work(struct tracer_thread *thread)
{
	pthread_mutex_lock(&thread->lock);

	tracer_work *work = thread->work;
	bool goes_on = !thread->should_end;

	pthread_mutex_unlock(&thread->lock);
	if (!work)
		return goes_on;

	struct error *error = work(thread->work_context);

	pthread_mutex_lock(&thread->lock);
	thread->error = error;
	thread->work = NULL;
	pthread_cond_signal(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
	return goes_on && !(error && work == thread->ops->start);
}

static void *thread_main(void *context)
{
	struct tracer_thread *thread = context;

	cpus_make_realtime(pthread_self(), TRACER_PRIORITY);
	while (do_work(thread) && thread->ops->serve(thread->context))
		;
	thread->ops->finish(thread->context);
	pthread_mutex_lock(&thread->lock);
	thread->has_ended = true;
	pthread_cond_signal(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
	return NULL;
}

/* Waits for the pending work with the lock held, and unlocks. Returns whether the work was done. */
static bool await_work(struct tracer_thread *thread, struct error **error)
{
	while (thread->work && !thread->has_ended)
		pthread_cond_wait(&thread->changed, &thread->lock);

	bool is_done = !thread->work;

	*error = is_done ? thread->error : NULL;
	pthread_mutex_unlock(&thread->lock);
	return is_done;
}

struct error *tracer_thread_start(struct tracer_thread *thread, const struct tracer_ops *ops,
				  void *context)
{
	struct error *error;
	sigset_t all, old;

	*thread = (struct tracer_thread){ true,
					  .ops = ops,
					  .context = context,
					  .lock = PTHREAD_MUTEX_INITIALIZER,
					  .changed = PTHREAD_COND_INITIALIZER,
					  .work = ops->start,
					  .work_context = context };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	errno = pthread_create(&thread->id, NULL, thread_main, thread);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (errno) {
		thread->is_started = false;
		return error_system("cannot start a thread");
	}
	pthread_mutex_lock(&thread->lock);
	await_work(thread, &error);
	return error;
}

bool tracer_thread_call(struct tracer_thread *thread, tracer_work *work, void *context,
			struct error **error)
{
	pthread_mutex_lock(&thread->lock);
	thread->work = work;
	thread->work_context = context;
	pthread_kill(thread->id, SIGCHLD);
	return await_work(thread, error);
}

void tracer_thread_stop(struct tracer_thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	thread->should_end = true;
	pthread_kill(thread->id, SIGCHLD);
	pthread_mutex_unlock(&thread->lock);
	pthread_join(thread->id, NULL);
}
