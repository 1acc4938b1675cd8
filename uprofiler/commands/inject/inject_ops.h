/* A task and its injectors, as the experiments see them. Tests put a simulation behind it. */
#pragma once

#include "stats/compare.h"
#include "stats/random.h"
#include "util/error.h"

/* So many runs follow each other at one intensity. Few, so that a drift hits all alike. */
#define PLANT_BLOCK_RUNS 5

typedef VEC(double) number_list;

/* What has been seen at one intensity. All zeroes but for that at first. */
struct dose {
	double intensity;
	number_list times_ns; /* of the runs */
	number_list rates; /* of the injectors, in each block */
	number_list windows; /* the same in short windows, if they can be seen */
};

struct plant {
	/* Adds one block with @runs, which may be none, and adds its length to the time. */
	struct error *(*measure)(struct plant *plant, struct dose *dose, size_t runs);
	/* Lets the machine fall into another of its states. NULL if it has only one. */
	struct error *(*shake)(struct plant *plant);
	/* Says what is being done. May be NULL. */
	void (*announce)(void *context, const char *status);
	void *context, *listener;
	double bound, quantile;
	size_t runs; /* of a point */
	bool more_runs; /* are welcome if they are quick */
	struct random random;
	double time_ns;
};

void plant_announce(const struct plant *plant, const char *format, ...) PRINTF_LIKE(2);
/* Gives each of the @doses @runs more, in blocks that take turns in a random order. */
FALLIBLE plant_measure(struct plant *plant, struct dose *const *doses, size_t count, size_t runs);

/* Whether so many give an upper bound of the @quantile. A slowdown has none otherwise. */
bool plant_runs_suffice(size_t runs, double quantile);

void dose_deinit(struct dose *dose);
/* The median of the blocks. These need at least one. */
struct estimate dose_rate(struct dose *dose);
struct estimate dose_runtime_ns(struct dose *dose, double quantile);
struct estimate dose_slowdown(struct dose *dose, struct dose *alone, double quantile);
/* The share of the runs that took no longer. */
double dose_share_within(const struct dose *dose, double ns);
