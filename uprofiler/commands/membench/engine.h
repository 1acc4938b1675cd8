/* What runs the slices of a benchmark: threads of bbprof, or the module. */
#pragma once

#include "kprofiler/shared/walk.h"
#include "pool/pool.h"
#include "trial/perf_counters.h"

/* One core's buffer. */
struct engine_memory {
	struct pool *pool; /* NULL if there is no buffer */
	uint64_t bytes;
	bool uncached;
	double huge_share;

	int fd; /* the kernel engine's */
	struct buffer buffer; /* the user engine's */
	struct walk walk;
};

struct engine_worker {
	struct kprofiler_lane spec; /* but for the buffer */
	struct engine_memory *memory;
	/* The engine opens these and lets them count. The list is borrowed. */
	struct perf_counters events;
};

struct engine_batch {
	struct engine_worker *workers;
	size_t worker_count;
	uint32_t slices; /* at most KPROFILER_MAX_SLICES */
	uint64_t slice_ns, slice_ticks;
	struct kprofiler_tally *tallies; /* out: the lanes of each slice */
	bool disturbed[KPROFILER_MAX_SLICES]; /* out: a lane lost its core to other work */
};

struct engine {
	const char *name;
	/* Makes the buffer that @memory describes, as local as it can be to the caller's core. */
	struct error *(*map)(struct engine_memory *memory);
	struct error *(*run)(struct engine_batch *batch);
};

extern const struct engine engine_user, engine_kernel;

/* "auto" and the engines' names. Ends with NULL. */
extern const char *const engine_names[];

/* Fails if the one that is named cannot work here. */
FALLIBLE engine_choose(const char *name, const struct engine **engine);
void engine_memory_deinit(struct engine_memory *memory);
NEVER_NULL FALLIBLE engine_lost_chain(void);
