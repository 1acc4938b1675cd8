#include "commands/membench/options.h"

#include "stress/stress.h"
#include "util/clock.h"
#include "util/parse.h"

#define MIN_SLICE_NS (10 * NS_PER_US)
/* The lowest --pace, in bytes per second. */
#define MIN_PACE 1e6

static bool set_stride(struct side_spec *side, const char *text)
{
	return parse_size(text, &side->stride_bytes) &&
	       !(side->stride_bytes % KPROFILER_LINE_BYTES);
}

static const char *option_pattern(void *member, const char *text)
{
	struct side_spec *side = member;
	AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(text, ":"), text);
	const char *stride = strchr(text, ':');
	int pattern = parse_choice(name, access_pattern_names);

	side->pattern_given = true;
	side->pattern =
		pattern < 0 ? KPROFILER_PATTERN_SEQUENTIAL : (enum kprofiler_pattern)pattern;
	if (pattern >= 0 &&
	    (!stride || (pattern == KPROFILER_PATTERN_STRIDED && set_stride(side, stride + 1))))
		return NULL;
	return "sequential, random, or strided:SIZE with a multiple of 64 bytes";
}

static const char *option_stride(void *member, const char *text)
{
	return set_stride(member, text) ? NULL : "a multiple of 64 bytes, such as 4K";
}

static const char *option_pools(void *member, const char *text)
{
	pool_names *pools = member;

	vec_push(pools, text);
	return *text ? NULL : "all, or a pool; \"bbprof pools\" lists them";
}

static const char *option_interfere(void *member, const char *text)
{
	struct bench_run_spec *spec = member;
	struct stress_spec stress;

	if (!stress_parse(text, &stress))
		return STRESS_HELP;
	spec->stressed = true;
	spec->stress.ops = 1U << stress.op;
	spec->stress.bytes = stress.bytes;
	spec->stressors = stress.cores;
	return NULL;
}

static const char *option_ops(void *member, const char *text)
{
	return access_parse_ops(text, member) ? NULL : "a list of " ACCESS_OPS_HELP;
}

static const char *option_pace(void *member, const char *text)
{
	double *bytes_per_s = member;

	*bytes_per_s = BENCH_RUN_PACE_SWEEP;
	return strcmp(text, "sweep") == 0 ||
			       (parse_rate(text, bytes_per_s) && *bytes_per_s >= MIN_PACE) ?
		       NULL :
		       "a rate from 1MB/s, or \"sweep\"";
}

static const char *option_engine(void *member, const char *text)
{
	return option_match_name(member, text, engine_names) ? NULL : "auto|kernel|user";
}

static const char *option_vectors(void *member, const char *text)
{
	struct bench_run_spec *spec = member;

	spec->vectors_given = true;
	return CHOOSE(spec->measurement.vectors, text, access_vector_names) ?
		       NULL :
		       "sse2, avx2 or avx512 on x86-64, and neon on arm64";
}

static const char *option_slice(void *member, const char *text)
{
	uint64_t *ns = member;

	return parse_duration(text, ns) && *ns >= MIN_SLICE_NS && *ns <= KPROFILER_MAX_SLICE_NS ?
		       NULL :
		       "a time from 10us to 10ms";
}

#define OPTIONS struct membench_options
const struct cli_option membench_options[] = {
	OPTION_GROUP(output_options, cli),
	OPTION("op", "LIST", spec.own.ops, option_ops,
	       "read, write, modify, copy (also with -nt), prefetch-l1|l2|l3, zero, chase"),
	OPTION("size", "SIZE", spec.own.bytes, option_size,
	       "buffer size, or the largest size of a sweep (far larger than the caches)"),
	OPTION("pool", "POOL", spec.own.pools, option_pools, "may be repeated: all" POOL_SYNTAX),
	OPTION("pattern", "sequential|strided|random", spec.own, option_pattern,
	       "order in which cache lines are accessed (sequential; random for chase)"),
	OPTION("stride", "SIZE", spec.own, option_stride,
	       "distance between accesses; for sustainable, the largest to try (2M)"),
	CHOICE("cache", "cached|flushed|uncached", spec.own.caching, access_caching_names,
	       "keep lines cached, flush each after use, or map them non-cacheable"),
	OPTION("cpu", "LIST", spec.own.cpus, option_cpus,
	       "observe each of these cores in turn (one of each type)"),
	OPTION("interfere", "OP[:SIZE][xCORES]", spec, option_interfere,
	       "run stressors on the other cores (none; write for ladder)"),
	OPTION("interfere-pool", "POOL", spec.stress.pools, option_pools,
	       "pool of the stressors' buffers; may be repeated (each --pool)"),
	OPTION("interfere-pattern", "sequential|strided:SIZE|random", spec.stress, option_pattern,
	       "like --pattern, for the stressors"),
	CHOICE("interfere-cache", "cached|flushed|uncached", spec.stress.caching,
	       access_caching_names, "like --cache, for the stressors"),
	OPTION("interfere-cpu", "LIST", spec.stress.cpus, option_cpus,
	       "cores for the stressors, or for running in lockstep (all others)"),
	OPTION("pace", "RATE|sweep", spec.pace_bytes_per_s, option_pace,
	       "limit each stressor to RATE, as in 500MB/s; sweep gives latency against load"),
	OPTION("engine", "auto|kernel|user", spec.measurement.engine, option_engine,
	       "run in the kernel module with interrupts off, or in user threads"),
	OPTION("vectors", "sse2|avx2|avx512|neon", spec, option_vectors,
	       "vector instructions to use (the widest available)"),
	FLAG("small-pages", spec.small_pages, "use no huge pages"),
	OPTION("slice", "TIME", spec.measurement.slice_ns, option_slice,
	       "the length of a sample (1ms)"),
	OPTION("samples", "N", spec.samples, option_samples,
	       "slices to measure for each point (enough for 30 to 500 ms)", .letter = 'n'),
	OPTION("events", "LIST", spec.measurement.events, option_names,
	       "count these perf events on each core"),
	OPTION_GROUP(result_options, cli),
	{ 0 },
};
