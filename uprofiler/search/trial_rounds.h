/*
 * Runs trials in randomized order. Each round visits every subject once, shuffled, with controls
 * mixed in. Drift thus affects all subjects alike, and each trial can be compared with the controls
 * next to it.
 */
#pragma once

#include "stats/compare.h"
#include "stats/random.h"
#include "util/error.h"
#include "util/warning.h"

#define SUBJECT_CONTROL UINT32_MAX

struct outcome {
	double ns;
	/* A disturbance, such as a preemption, was observed; the time is no criterion. */
	bool disturbed;
	const double *readings; /* the trial's other measurements: readings_per_trial values */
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
	uint64_t deadline_ns; /* on the clock of clock_now_ns(), or 0 for none */
	struct progress progress; /* optional */
	size_t readings_per_trial;
	bool without_controls; /* the subjects are compared with each other */
	uint64_t min_rounds, max_rounds; /* bounds on an adaptive run; 0 for a profile's defaults */
	size_t min_controls; /* per round; 0 for enough to test the subjects after one round */

	VEC(struct sampler_entry) log;
	VEC(double) readings; /* readings_per_trial values for each entry of the log */
	uint64_t trials; /* all trials that were run, including repeats */
	/* Disturbed trials that were repeated, and that were kept. */
	uint64_t repeats, kept_disturbed;
	bool out_of_time;
};

void sampler_deinit(struct sampler *sampler);

/*
 * Runs *@rounds rounds, or until the deadline, and stores the number completed in *@rounds. If
 * *@rounds is 0, the run is adaptive: it has enough rounds for a significance test, and more while
 * they are cheap. What was measured before an error stays in the log.
 */
FALLIBLE sampler_run(struct sampler *sampler, const char *stage, const uint32_t *subjects,
		     size_t count, uint64_t *rounds);

/* Returns the time until the deadline, or INFINITY if there is none. */
double sampler_left_ns(const struct sampler *sampler);

/* Drops the first @count entries of the log. The sampler must not be taking readings. */
void sampler_forget(struct sampler *sampler, size_t count);

/* Appends each logged trial as a sample to @controls or to @subjects[its subject]. */
void sampler_collect(const struct sampler *sampler, sample_list *subjects, sample_list *controls);
/* Like sampler_collect(), but collects one of the readings in place of the time. */
void sampler_collect_reading(const struct sampler *sampler, size_t reading, sample_list *subjects,
			     sample_list *controls);
/*
 * Adds the "noisy" warning if other work disturbed many trials, or if the caller found their times
 * @too_scattered.
 */
void sampler_warn(const struct sampler *sampler, const sample_list *controls, bool too_scattered,
		  warning_list *warnings);
