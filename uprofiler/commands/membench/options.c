#include "commands/membench/options.h"

#include "stress/stress.h"
#include "util/clock.h"
#include "util/parse.h"

#define LEAST_SLICE_NS (10 * NS_PER_US)
#define LEAST_PACE 1e6

static bool set_stride(struct side_spec *side, const char *text)
{
	return parse_size(text, &side->stride_bytes) &&
	       !(side->stride_bytes % KPROFILER_LINE_BYTES);
}

static const char *set_pattern(struct side_spec *side, const char *text)
{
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

static const char *set_side(struct side_spec *side, enum option_id id, const char *text)
{
	int index;

	switch (id) {
	case OPT_PATTERN:
	case OPT_INTERFERE_PATTERN:
		return set_pattern(side, text);
	case OPT_CACHE:
	case OPT_INTERFERE_CACHE:
		index = parse_choice(text, access_caching_names);
		side->caching = index < 0 ? CACHING_CACHED : (enum caching)index;
		return index < 0 ? "cached, flushed or uncached" : NULL;
	case OPT_POOL:
	case OPT_INTERFERE_POOL:
		vec_push(&side->pools, text);
		return *text ? NULL :
			       "all, default, colors:LIST[/TOTAL], node:N, dt:NAME or a pool's "
			       "name";
	default:
		return cpus_parse(text, &side->cpus) ? NULL : CPUS_HELP;
	}
}

static const char *set_stressors(struct survey_spec *spec, const char *text)
{
	struct stress_spec stress;

	if (!stress_parse(text, &stress))
		return STRESS_HELP;
	spec->stressed = true;
	spec->stress.ops = 1U << stress.op;
	spec->stress.bytes = stress.bytes;
	spec->stressors = stress.cores;
	return NULL;
}

const char *option_bench_set(struct survey_spec *spec, const struct option_entry *entry,
			     const char *text)
{
	int index;

	switch (entry->id) {
	case OPT_OP:
		return access_parse_ops(text, &spec->own.ops) ? NULL : "a list of " ACCESS_OPS_HELP;
	case OPT_SIZE:
		return parse_size(text, &spec->own.bytes) ? NULL : "a size, such as 420K or 64M";
	case OPT_STRIDE:
		return set_stride(&spec->own, text) ? NULL : "a multiple of 64 bytes, such as 4K";
	case OPT_PATTERN:
	case OPT_CACHE:
	case OPT_POOL:
	case OPT_CPU:
		return set_side(&spec->own, entry->id, text);
	case OPT_INTERFERE:
		return set_stressors(spec, text);
	case OPT_PACE:
		spec->pace_bytes_per_s = SURVEY_PACE_SWEEP;
		return strcmp(text, "sweep") == 0 || (parse_rate(text, &spec->pace_bytes_per_s) &&
						      spec->pace_bytes_per_s >= LEAST_PACE) ?
			       NULL :
			       "a rate from 1MB/s, or \"sweep\"";
	case OPT_ENGINE:
		spec->gauge.engine = text;
		return parse_choice(text, engine_names) < 0 ? entry->value : NULL;
	case OPT_VECTORS:
		index = parse_choice(text, access_vector_names);
		spec->gauge.vectors =
			index < 0 ? KPROFILER_VECTORS_128 : (enum kprofiler_vectors)index;
		spec->vectors_given = true;
		return index < 0 ? "sse2, avx2 or avx512 on x86-64, and neon on arm64" : NULL;
	case OPT_SLICE:
		return parse_duration(text, &spec->gauge.slice_ns) &&
				       spec->gauge.slice_ns >= LEAST_SLICE_NS &&
				       spec->gauge.slice_ns <= KPROFILER_MAX_SLICE_NS ?
			       NULL :
			       "a time from 10us to 10ms";
	default:
		return set_side(&spec->stress, entry->id, text);
	}
}
