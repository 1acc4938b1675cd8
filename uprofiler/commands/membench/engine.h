/*
 * An engine runs the timed slices of a benchmark, in threads of bbprof or in the kernel module. One
 * slice is one sample, and each core that takes part in it is a worker.
 */
#pragma once

#include "kprofiler/shared/walk.h"
#include "pool/pool.h"
#include "trial/perf_counters.h"

/* One core's buffer. */
struct engine_memory {
	struct pool *pool; /* NULL if there is no buffer */
	uint64_t bytes;
	bool uncached;
	double huge_share; /* fraction of the buffer that is in huge pages */

	int fd; /* kernel engine: the device file that owns the buffer */
	struct buffer buffer; /* user engine: the mapping */
	struct walk walk; /* user engine: the position in the buffer, kept between slices */
};

struct engine_worker {
	struct kprofiler_lane spec; /* the kernel engine fills in spec.buffer */
	struct engine_memory *memory;
	/* The engine opens and enables these counters. Their event list is borrowed. */
	struct perf_counters events;
};

/* A number of consecutive slices that an engine runs in one call. */
struct engine_batch {
	struct engine_worker *workers;
	size_t worker_count;
	uint32_t slices; /* at most KPROFILER_MAX_SLICES */
	uint64_t slice_ns, slice_ticks;
	struct kprofiler_tally *tallies; /* out: indexed by slice * worker_count + worker */
	bool disturbed[KPROFILER_MAX_SLICES]; /* out: a worker was preempted in the slice */
};

struct engine {
	const char *name;
	bool maps_uncached; /* it can map a buffer non-cacheable */
	/* Allocates the buffer that @memory describes, local to the calling core if possible. */
	struct error *(*map)(struct engine_memory *memory);
	struct error *(*run)(struct engine_batch *batch);
};

extern const struct engine engine_user, engine_kernel;

/* "auto" and the names of the engines, NULL-terminated. */
extern const char *const engine_names[];

/*
 * Sets *@engine to the engine called @name, and fails if that cannot work here. "auto" chooses the
 * kernel engine if the module can be opened.
 */
FALLIBLE engine_choose(const char *name, const struct engine **engine);
void engine_memory_deinit(struct engine_memory *memory);
/* Returns the error for a pointer chase that found its pointers corrupted. */
NEVER_NULL FALLIBLE engine_corrupt_chase(void);
