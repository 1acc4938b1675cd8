#include "commands/roi/bottleneck.h"

#include <math.h>

#include "kprofiler/kprofiler.h"

/* A region that reaches this fraction of memory's bandwidth is bound by bandwidth. */
#define BOUND_SHARE 0.6
/* A region that exceeds this multiple of memory's best bandwidth must be served by the caches. */
#define CACHED_SHARE 1.25
/* The shortest mean time per instruction at which a core counts as stalled. */
#define STALLED_NS 1.5
/* If the mean access takes more memory latencies than this, the region waits for something else. */
#define MAX_LATENCIES 4
/* The fewest accesses for a verdict of latency. With fewer, cold code and clock reads dominate. */
#define MIN_ACCESSES 10000

/*
 * Returns whether @point measures the main memory of @pool in the ordinary way: through a cached
 * mapping, and either sequentially for bandwidth or randomly for latency.
 */
static bool measures_memory(const struct bench_result *bench, const struct bench_record *point,
			    const char *pool)
{
	if (strcmp(point->pool, pool) != 0 || strcmp(point->cache ?: "cached", "cached") != 0 ||
	    isfinite(point->stride_bytes) || text_starts_with(point->op, "prefetch") ||
	    (strcmp(point->pattern, "random") == 0) != bench_is_latency(point))
		return false;
	/* In a sweep over sizes, only the largest sizes are sure to miss the caches. */
	vec_each(other, &bench->points) {
		if (strcmp(other->pool, pool) == 0 && strcmp(other->op, point->op) == 0 &&
		    other->size_bytes > 4 * point->size_bytes)
			return false;
	}
	return true;
}

static void update_limits(struct memory_limits *limits, const struct bench_record *point)
{
	double rate = point->bandwidth.median.value;

	if (point->stressors || point->cores > 1) {
		limits->shared_bytes_per_s =
			fmax(limits->shared_bytes_per_s,
			     rate + fmax(point->stressor_bytes_per_s.value, 0));
		return;
	}
	limits->latency_ns = fmax(limits->latency_ns, point->latency.median.value);
	limits->max_bytes_per_s = fmax(limits->max_bytes_per_s, rate);
	if (strcmp(point->op, "read") == 0)
		limits->read_bytes_per_s = fmin(limits->read_bytes_per_s, rate);
	if (strcmp(point->op, "write") == 0)
		limits->write_bytes_per_s = fmin(limits->write_bytes_per_s, rate);
}

struct error *bottleneck_find_limits(const struct bench_result *bench, const char *name,
				     struct memory_limits *limits)
{
	const char *remedy =
		"run \"bbprof membench\" without options, and give its result to --membench";
	const char *pool = bench->points.count ? bench->points.at->pool : "default";

	*limits = (struct memory_limits){ NAN, NAN, NAN, NAN, NAN };
	vec_each(point, &bench->points)
		pool = strcmp(point->pool, "default") == 0 ? point->pool : pool;
	vec_each(point, &bench->points) {
		if (measures_memory(bench, point, pool))
			update_limits(limits, point);
	}
	if (warning_exists(&bench->head.warnings, "fits_cache"))
		return error_new(STATUS_USAGE, remedy, "%s measured a cache, and not memory", name);
	if (!(limits->read_bytes_per_s > 0))
		return error_new(STATUS_USAGE, remedy, "%s has no bandwidth of sequential reads",
				 name);
	return NULL;
}

void bottleneck_classify(const struct memory_limits *limits, struct traffic_record *region)
{
	if (!(region->bytes_per_s > 0))
		return;

	double cores = fmax(region->thread_time_ns / region->time_ns, 1);
	double read = limits->read_bytes_per_s;
	double write = limits->write_bytes_per_s > 0 ? limits->write_bytes_per_s : read;
	/*
	 * Take the maximum and not the sum: a store to a line that was just read costs little more.
	 */
	double min_s = fmax(region->bytes_read / read, region->bytes_written / write);
	double one_core = traffic_bytes(region) / min_s;
	double speedup = fmin(cores, fmax(limits->shared_bytes_per_s / read, 1));
	double share = region->bytes_per_s /
		       (one_core * (isnan(limits->shared_bytes_per_s) ? cores : speedup));
	double best = cores * fmax(limits->max_bytes_per_s, one_core);
	const double *mix = region->sums.mix;
	double accesses = mix[BBPROF_MIX_LOADS] + mix[BBPROF_MIX_STORES];
	double access_ns = region->thread_time_ns / accesses;
	/*
	 * Even overlapping misses take at least a cache line's transfer time each. Half of that is
	 * the threshold, since only every other access may be a miss.
	 */
	bool latency_bound = accesses >= MIN_ACCESSES &&
			     access_ns >= 1e9 * KPROFILER_LINE_BYTES / read / 2 &&
			     access_ns <= MAX_LATENCIES * limits->latency_ns &&
			     region->thread_time_ns >= STALLED_NS * mix[BBPROF_MIX_INSTRUCTIONS];

	region->memory_share = share;
	region->bound = xstrdup(region->bytes_per_s > CACHED_SHARE * best ? "cache" :
				share >= BOUND_SHARE			  ? "bandwidth" :
				latency_bound				  ? "latency" :
									    "neither");
}
