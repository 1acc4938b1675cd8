#include "live/live_pacer.h"

#include <math.h>
#include <sys/param.h>

#include "util/text.h"

/* After a sampled call, the process runs alone for so many times its pause, and its time. */
#define GAP_PER_PAUSE 39
#define GAP_PER_CALL 3
/* A call is given up after this many times the longest so far, or this time if that is longer. */
#define CALL_LIMIT_RATIO 20
#define MIN_CALL_LIMIT_NS (250.0 * NS_PER_MS)
/* It is an error if this many calls in a row cannot be used, or all for as long as --timeout. */
#define MAX_UNUSABLE_CALLS 200

struct call_limits live_pacer_limits(const struct live_pacer *pacer)
{
	uint64_t timeout_ns = pacer->live->run->target->spec.timeout_ns;
	uint64_t deadline_ns = MIN(clock_now_ns() + timeout_ns, pacer->deadline_ns ?: UINT64_MAX);
	double call_ns = pacer->longest_call_ns ? fmax(CALL_LIMIT_RATIO * pacer->longest_call_ns,
						       MIN_CALL_LIMIT_NS) :
						  (double)timeout_ns;

	return (struct call_limits){
		deadline_ns, MIN((uint64_t)call_ns, deadline_ns - MIN(deadline_ns, clock_now_ns()))
	};
}

void live_pacer_count(struct live_pacer *pacer, double call_ns, double pause_ns)
{
	pacer->longest_call_ns = fmax(pacer->longest_call_ns, call_ns);
	if (pacer->live->is_paced)
		pacer->next_ns = clock_now_ns() +
				 (uint64_t)(GAP_PER_PAUSE * pause_ns + GAP_PER_CALL * call_ns);
}

/* Says why no call came, or that the time limit has passed. Takes ownership of @error. */
static struct error *explain_timeout(const struct live_pacer *pacer, struct error *error)
{
	const struct target_spec *spec = &pacer->live->run->target->spec;
	const char *hint = spec->pid ?
				   "\"bbprof functions -p\" lists the functions that it calls now" :
				   "raise --timeout if the calls are rare";

	error_free(error);
	if (pacer->deadline_ns && clock_now_ns() >= pacer->deadline_ns)
		return error_because(
			CAUSE_TIME_LIMIT,
			error_new(STATUS_FAILED, spec->pid ? hint : "give a longer --time-limit",
				  "the time limit ended while bbprof waited for a call of \"%s\"",
				  spec->function));
	return error_because(CAUSE_TIMEOUT,
			     error_new(STATUS_FAILED, hint, "%s has not called \"%s\" for %s",
				       spec->program, spec->function,
				       text_duration((double)spec->timeout_ns).text));
}

struct error *live_pacer_sample(struct live_pacer *pacer, tracer_work *work, void *context)
{
	struct live *live = pacer->live;
	const struct target_spec *spec = &live->run->target->spec;
	uint64_t end_ns = MAX(clock_now_ns(), pacer->next_ns) + spec->timeout_ns;

	for (int tries = 1;; tries++) {
		if (pacer->next_ns)
			clock_sleep_until(MIN(pacer->next_ns, pacer->deadline_ns ?: UINT64_MAX));
		TRY(signals_check());

		struct error *error = live_execute(live, work, context);

		if (!error || (error->cause != CAUSE_AGAIN && error->cause != CAUSE_TIMEOUT))
			return error;
		if (error->cause == CAUSE_TIMEOUT ||
		    (pacer->deadline_ns && clock_now_ns() >= pacer->deadline_ns))
			return explain_timeout(pacer, error);
		if (tries == MAX_UNUSABLE_CALLS || clock_now_ns() >= end_ns)
			return error_because(
				CAUSE_OTHER,
				error_reword(error, "no call of \"%s\" can be timed, because %s",
					     spec->function, error->message));
		error_free(error);
		live_pacer_count(pacer, 0, live->call_pauses_ns);
	}
}
