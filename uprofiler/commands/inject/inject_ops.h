/*
 * The interface through which the experiments measure a task and its injectors. hardware_ops.c
 * implements it, and the unit tests simulate it.
 */
#pragma once

#include "stats/compare.h"
#include "stats/random.h"
#include "util/error.h"

/* A block is this many runs at one intensity: few, so that drift affects all intensities alike. */
#define INJECT_BLOCK_RUNS 5

typedef VEC(double) number_list;

/* The measurements at one intensity. To initialize it, set intensity and leave the rest zero. */
struct intensity_samples {
	double intensity;
	number_list times_ns; /* the task's runtimes */
	number_list rates; /* the injectors' bandwidth in each block */
	number_list windows; /* the injectors' bandwidth in short windows, if it can be observed */
};

struct inject_ops {
	/* Adds a block of @runs, which may be 0, to @samples, and its duration to ops->time_ns. */
	struct error *(*measure)(struct inject_ops *ops, struct intensity_samples *samples,
				 size_t runs);
	/*
	 * Idles the cores, so that the host of a virtual machine may move them, which changes how
	 * much they interfere. NULL on a machine whose cores stay in place.
	 */
	struct error *(*idle_cores)(struct inject_ops *ops);
	/* Reports the current activity to the user. May be NULL. */
	void (*progress)(void *context, const char *status);
	void *context, *progress_context;
	double bound, quantile;
	size_t runs; /* runs per point */
	bool more_runs; /* take more runs than that if they are quick */
	struct random random;
	double time_ns; /* total time spent measuring */
};

void inject_report_progress(const struct inject_ops *ops, const char *format, ...) PRINTF_LIKE(2);
/* Adds @runs to each of @sample_sets, in blocks that are interleaved in random order. */
FALLIBLE inject_measure(struct inject_ops *ops, struct intensity_samples *const *sample_sets,
			size_t count, size_t runs);

/*
 * Returns whether @runs are enough for an upper confidence bound on @quantile. With fewer, a
 * slowdown has no interval.
 */
bool inject_runs_suffice(size_t runs, double quantile);

void intensity_samples_deinit(struct intensity_samples *samples);
/*
 * Returns the median bandwidth of the blocks. This and the functions below need at least one
 * sample.
 */
struct estimate intensity_samples_rate(struct intensity_samples *samples);
struct estimate intensity_samples_runtime_ns(struct intensity_samples *samples, double quantile);
struct estimate intensity_samples_slowdown(struct intensity_samples *samples,
					   struct intensity_samples *alone, double quantile);
/* Returns the share of the runs that took at most @ns. */
double intensity_samples_share_within(const struct intensity_samples *samples, double ns);
