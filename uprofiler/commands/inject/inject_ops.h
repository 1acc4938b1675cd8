/* A task and its injectors, as the experiments see them. Tests put a simulation behind it. */
#pragma once

#include "stats/compare.h"
#include "stats/random.h"
#include "util/error.h"

/* So many runs follow each other at one intensity. Few, so that a drift hits all alike. */
#define INJECT_BLOCK_RUNS 5

typedef VEC(double) number_list;

/* What has been seen at one intensity. All zeroes but for that at first. */
struct intensity_samples {
	double intensity;
	number_list times_ns; /* of the runs */
	number_list rates; /* of the injectors, in each block */
	number_list windows; /* the same in short windows, if they can be seen */
};

struct inject_ops {
	/* Adds one block with @runs, which may be none, and adds its length to the time. */
	struct error *(*measure)(struct inject_ops *ops, struct intensity_samples *samples,
				 size_t runs);
	/* Lets the machine fall into another of its states. NULL if it has only one. */
	struct error *(*shake)(struct inject_ops *ops);
	/* Says what is being done. May be NULL. */
	void (*announce)(void *context, const char *status);
	void *context, *listener;
	double bound, quantile;
	size_t runs; /* of a point */
	bool more_runs; /* are welcome if they are quick */
	struct random random;
	double time_ns;
};

void inject_report_progress(const struct inject_ops *ops, const char *format, ...) PRINTF_LIKE(2);
/* Gives each of the @sample_sets @runs more, in blocks that take turns in a random order. */
FALLIBLE inject_measure(struct inject_ops *ops, struct intensity_samples *const *sample_sets,
			size_t count, size_t runs);

/* Whether so many give an upper bound of the @quantile. A slowdown has none otherwise. */
bool inject_runs_suffice(size_t runs, double quantile);

void intensity_samples_deinit(struct intensity_samples *samples);
/* The median of the blocks. These need at least one. */
struct estimate intensity_samples_rate(struct intensity_samples *samples);
struct estimate intensity_samples_runtime_ns(struct intensity_samples *samples, double quantile);
struct estimate intensity_samples_slowdown(struct intensity_samples *samples,
					   struct intensity_samples *alone, double quantile);
/* The share of the runs that took no longer. */
double intensity_samples_share_within(const struct intensity_samples *samples, double ns);
