#include "commands/functions/call_estimates.h"

#include <math.h>

#include "util/text.h"

/* One in so many calls, the slowest, is left out of a mean, since an interrupt may have hit it. */
#define CALLS_PER_OUTLIER 8
/* A callee that takes so many times as long as its caller's timed calls shows a longer call. */
#define LONG_CALL_RATIO 4
/* Samples can count calls only if so many in a row fall into each. */
#define MIN_SAMPLES_PER_CALL 5

/* "bbprof profile" cannot measure a shorter call. */
#define MIN_CALL_NS 1000
/* The timed calls wait, or are untypical, if the mean call takes so many times their CPU time. */
#define UNEVEN_RATIO 2
/* A function that spends this share of its time in poll() and the like is an event loop. */
#define MIN_POLLING_SHARE 0.01
/* Each drawback of a function multiplies its score by one of these. */
#define DRAWBACK 0.1
#define NAMELESS 0.7
#define GO_RUNTIME_PREFIX "runtime."

static int by_time(const void *a, const void *b)
{
	return ORDER(*(const double *)a, *(const double *)b);
}

/* Returns 0 for no times. */
static double trimmed_mean(time_list *times)
{
	size_t count = times->count - times->count / CALLS_PER_OUTLIER;
	double sum = 0;

	vec_sort(times, by_time);
	for (size_t i = 0; i < count; i++)
		sum += times->at[i];
	return count ? sum / (double)count : 0;
}

/* Returns the calls of a function that were too long or too rare to be timed, or NAN. */
static double count_long_calls(const struct function *function)
{
	double calls = fmax((double)function->arrivals, 1);

	if (function->entered)
		return NAN;
	if (function_is_main(function))
		return 1;
	return function->is_in_long_call &&
			       (double)function->samples >= MIN_SAMPLES_PER_CALL * calls ?
		       calls :
		       NAN;
}

static bool waits_for_events(const struct function *function)
{
	const char *name = function_symbol(function);

	return function_is_in_libc(function) && (strstr(name, "poll") || strstr(name, "select"));
}

/*
 * Adds the calls that account for the time of one stack: calls = time / time per call. A few timed
 * calls can miss rare long ones, such as the write that flushes a buffer, but a call lasts at least
 * as long as its callee.
 */
static void add_stack(const struct function_table *table, const struct call_node *innermost)
{
	double callee_ns = 0;
	bool is_polling = false;

	for (const struct call_node *node = innermost; node->function;
	     node = &table->tree.at[node->parent]) {
		struct function *function = node->function;
		double call_ns = function->timed_cpu_ns;

		is_polling |= waits_for_events(function);
		function->polling_ns += is_polling ? innermost->self_ns : 0;
		if (!call_ns)
			continue;
		function->calls += innermost->self_ns /
				   (callee_ns > LONG_CALL_RATIO * call_ns ? callee_ns : call_ns);
		callee_ns = fmax(callee_ns, call_ns);
	}
}

static void complete_estimates(struct function *function)
{
	if (!function->timed_cpu_ns) {
		function->calls = count_long_calls(function);
		function->runtime_ns = function->cpu_ns / function->calls;
		return;
	}

	double asleep_ns = trimmed_mean(&function->call_ns) - function->timed_cpu_ns;

	function->runtime_ns = function->cpu_ns / function->calls + asleep_ns;
	/* The call in which it was first sampled had begun unseen. */
	function->calls = fmax(round(function->calls), (double)function->entered + 1);
}

void call_estimates_make(struct function_table *table)
{
	vec_each(function, &table->functions)
		(*function)->timed_cpu_ns = trimmed_mean(&(*function)->call_cpu_ns);
	vec_each(node, &table->tree) {
		if (node->self_ns)
			add_stack(table, node);
	}
	vec_each(function, &table->functions)
		complete_estimates(*function);
}

/* Returns how well a function suits "bbprof profile", or 0 if it does not. */
static double score_of(const struct function *function, bool has_ended)
{
	bool is_timed = function->timed_cpu_ns > 0;
	/* A function that was not seen to return may be a mere loop around others. */
	double score = is_timed ? function->cpu_ns : DRAWBACK * function->self_ns;
	const bool drawbacks[] = {
		function_is_main(function),
		function_is_in_libc(function),
		text_starts_with(function_symbol(function), GO_RUNTIME_PREFIX),
		function->polling_ns > MIN_POLLING_SHARE * function->cpu_ns,
		is_timed && function->timed_cpu_ns < MIN_CALL_NS,
		is_timed && function->runtime_ns > UNEVEN_RATIO * function->timed_cpu_ns,
	};

	if (!is_timed && (!has_ended || !function->entries.count))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(drawbacks); i++)
		score *= drawbacks[i] ? DRAWBACK : 1;
	return *function_symbol(function) ? score : NAMELESS * score;
}

const struct function *call_estimates_suggest(const function_refs *functions, bool has_ended)
{
	const struct function *best = NULL;
	double best_score = 0;

	vec_each(function, functions) {
		double score = score_of(*function, has_ended);

		best = score > best_score ? *function : best;
		best_score = fmax(best_score, score);
	}
	return best;
}
