/*
 * The order of trials. Each round visits every subject once, shuffled, with controls mixed in, so
 * that drift hits all alike and each trial can be compared with the controls next to it.
 */
#pragma once

#include "stats/compare.h"
#include "stats/random.h"
#include "util/error.h"
#include "util/warning.h"

#define SUBJECT_CONTROL UINT32_MAX

struct outcome {
	double ns;
	bool disturbed; /* by something that was seen, whatever the time says */
	const double *readings; /* what else was measured */
};

struct progress {
	void (*report)(void *context, const char *stage, uint64_t done, uint64_t total,
		       double left_ns);
	void *context;
};

struct sampler_entry {
	uint32_t subject;
	double ns;
};

struct sampler {
	/* Set by the caller. */
	struct error *(*trial)(void *context, uint32_t subject, struct outcome *outcome);
	void *context;
	struct random random;
	uint64_t deadline_ns; /* or 0 */
	struct progress progress; /* or zeroes */
	size_t readings_per_trial;
	bool without_controls; /* the subjects are compared with each other */
	uint64_t min_rounds, max_rounds; /* or 0 for what a profile needs */
	size_t min_controls; /* in a round, or 0 for enough to test a single round */

	VEC(struct sampler_entry) log;
	VEC(double) readings; /* of those entries */
	uint64_t trials; /* with the repeats */
	uint64_t repeats, kept_disturbed;
	bool out_of_time;
};

void sampler_deinit(struct sampler *sampler);

/*
 * Runs *@rounds rounds, or until the deadline. For 0 rounds it runs enough for a test, and more
 * while they are cheap, and stores how many. What was measured before an error stays in the log.
 */
FALLIBLE sampler_run(struct sampler *sampler, const char *stage, const uint32_t *subjects,
		     size_t count, uint64_t *rounds);

/* Until the deadline, or INFINITY. */
double sampler_left_ns(const struct sampler *sampler);

/* Drops the first @count entries of a log without readings. */
void sampler_forget(struct sampler *sampler, size_t count);

/* Adds the log to @controls and to @subjects, which is indexed by subject. */
void sampler_collect(const struct sampler *sampler, sample_list *subjects, sample_list *controls);
/* The same for one of the readings, in place of the time. */
void sampler_collect_reading(const struct sampler *sampler, size_t reading, sample_list *subjects,
			     sample_list *controls);
/* Warns if other work was seen to disturb many trials, or if the caller found them @too_scattered.
 */
void sampler_warn(const struct sampler *sampler, const sample_list *controls, bool too_scattered,
		  warning_list *warnings);
