/*
 * The closed loop of --steer: chooses the injection rate for each call from the runtimes so far.
 *
 * The task's time alone changes too, so now and then a few calls, the probes, run without
 * injection. A call is late if it takes longer than
 *
 *   baseline * tail * (1 + bound)
 *
 * where baseline is the median of the latest probes, and tail is the quantile of probe / baseline.
 * The rate rises a little after a call that is in time, and falls much further after a late one
 * (AIMD on its logarithm). The steps balance when under half of the allowed share of calls are
 * late. The rate does not rise while more than the allowed share have been late.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define RATE_CONTROLLER_BASELINE_PROBES 5
#define RATE_CONTROLLER_TAIL_PROBES 128

struct rate_controller {
	double bound, quantile;
	double rate;
	/* Ring buffers: the latest probes, the baseline before each, and ratios for the tail. */
	double probes_ns[RATE_CONTROLLER_BASELINE_PROBES],
		baselines_ns[RATE_CONTROLLER_BASELINE_PROBES], tails[RATE_CONTROLLER_TAIL_PROBES];
	size_t probe_count, tail_count;
	double baseline_ns;
	double late_share; /* EWMA of the share of late calls */
	/*
	 * The tail and its lower confidence bound. Steering uses the latter, since a limit that is
	 * too high would break the bound.
	 */
	double tail, tail_low;
	unsigned int probes_due; /* probes to take before injection resumes */
	bool warming_up; /* the next call only refills the caches, and is ignored */
	unsigned int since_probes, late_streak, slack_streak, fast_streak;
	bool ever_late;
};

void rate_controller_init(struct rate_controller *controller, double bound, double quantile);
/* Returns the injection rate for the next call. 0 means no injection. */
double rate_controller_rate(const struct rate_controller *controller);
/* Returns the time that the next call would take alone, at the quantile. NAN at first. */
double rate_controller_alone_ns(const struct rate_controller *controller);
/* Updates the controller with the runtime of the call that has just ended. */
void rate_controller_observe(struct rate_controller *controller, double ns);
