/*
 * The closed loop: from the runtime of each call, the injection rate for the next.
 *
 * What the task takes alone changes too, so now and then a few calls run with no injection. The
 * limit is the median of the last of those, times the bound, times how far such calls reach above
 * their neighbors at the quantile. The rate rises a little after each call within the limit, and
 * falls after any other by so much more that the two balance when under half of the allowed
 * share are late. It does not rise while more have been late.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define RATE_CONTROLLER_LEVEL_PROBES 5
#define RATE_CONTROLLER_TAIL_PROBES 128

struct rate_controller {
	double bound, quantile;
	double rate;
	/* Rings: the last probes, the level before each, and the ratios that give the tail. */
	double probes_ns[RATE_CONTROLLER_LEVEL_PROBES], levels_ns[RATE_CONTROLLER_LEVEL_PROBES],
		tails[RATE_CONTROLLER_TAIL_PROBES];
	size_t probe_count, tail_count;
	double level_ns, late_share;
	double tail, sure_tail; /* it steers by the lower bound, since a limit too high breaks the
				   bound */
	unsigned int probes_due; /* the first of a stretch only refills the caches */
	bool warming;
	unsigned int since_probes, late_streak, calm_streak, fast_streak;
	bool ever_late;
};

void rate_controller_init(struct rate_controller *controller, double bound, double quantile);
/* For the next call. 0 is no injection. */
double rate_controller_rate(const struct rate_controller *controller);
/* What the next call would take alone, at the quantile. NAN at first. */
double rate_controller_alone_ns(const struct rate_controller *controller);
void rate_controller_observe(struct rate_controller *controller, double ns);
