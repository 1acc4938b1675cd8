#include "commands/membench/series.h"

#include <inttypes.h>
#include <math.h>

/* Returns whether @text equals @wanted or is NULL, which stands for the default. */
static bool is_or_null(const char *text, const char *wanted)
{
	return !text || strcmp(text, wanted) == 0;
}

/* Returns a name such as "flushed random read", without the parts that are the default. */
static char *op_name(const char *op, const char *pattern, const char *cache)
{
	bool is_default = is_or_null(pattern, "unknown") ||
			  is_or_null(pattern, is_or_null(op, "chase") ? "random" : "sequential");

	return xasprintf("%s%s%s%s%s", is_or_null(cache, "cached") ? "" : cache,
			 is_or_null(cache, "cached") ? "" : " ", is_default ? "" : pattern,
			 is_default ? "" : " ", op);
}

/* Returns whether the points were measured on more than one type of core. */
static bool is_mixed(const struct bench_result *bench)
{
	vec_each(point, &bench->points) {
		if (strcmp(point->core_type ?: "", bench->points.at->core_type ?: "") != 0)
			return true;
	}
	return false;
}

char *series_core_name(const struct bench_result *bench, const struct bench_record *point)
{
	AUTO_FREE char *type = point->core_type && is_mixed(bench) ?
				       xasprintf(" (%s)", point->core_type) :
				       xstrdup("");

	if (point->lockstep)
		return xasprintf("%s%s in lockstep", text_count(point->cores, "core").text, type);
	return xasprintf("core %" PRId64 "%s", point->cpu, type);
}

static char *stress_name(enum bench_kind kind, const struct bench_record *point)
{
	if (!point->stressor_op)
		return xstrdup("alone");

	AUTO_FREE char *op =
		op_name(point->stressor_op, point->stressor_pattern, point->stressor_cache);
	bool counted = kind != BENCH_LADDER && kind != BENCH_LOAD;
	AUTO_FREE char *count =
		counted ? xasprintf("%" PRId64 " x ", point->stressors) : xstrdup("");
	bool paced = counted && isfinite(point->pace_bytes_per_s);

	return xasprintf("beside %s%s%s%s", count, op, paced ? " at " : "",
			 paced ? text_rate(point->pace_bytes_per_s).text : "");
}

/* Returns an empty series with the traits of @point. */
static struct series series_for(const struct bench_result *bench, enum bench_kind kind,
				const struct bench_record *point)
{
	AUTO_FREE char *pattern =
		isfinite(point->stride_bytes) ?
			xasprintf("%s strided", text_size(point->stride_bytes).text) :
			xstrdup(point->pattern);
	bool stressed = point->stressor_pool && isfinite(point->stressor_bytes);

	return (struct series){ .traits = {
					[TRAIT_OP] =
						op_name(point->op,
							kind == BENCH_SUSTAINABLE ? NULL : pattern,
							point->cache),
					[TRAIT_CORE] = series_core_name(bench, point),
					[TRAIT_SIZE] = xstrdup(
						kind == BENCH_SWEEP ?
							"" :
							text_size((double)point->size_bytes).text),
					[TRAIT_POOL] = xasprintf("in %s", point->pool),
					[TRAIT_STRESS] = stress_name(kind, point),
					[TRAIT_STRESS_SIZE] =
						stressed ?
							xasprintf("of %s",
								  text_size(point->stressor_bytes)
									  .text) :
							xstrdup(""),
					[TRAIT_STRESS_POOL] =
						stressed ?
							xasprintf("in %s", point->stressor_pool) :
							xstrdup(""),
				} };
}

/* Returns the mask of the traits in which @a and @b differ. */
static unsigned int differences(const struct series *a, const struct series *b)
{
	unsigned int traits = 0;

	for (int i = 0; i < TRAITS; i++)
		traits |= (unsigned int)(strcmp(a->traits[i], b->traits[i]) != 0) << i;
	return traits;
}

static void series_deinit(struct series *series)
{
	for (int i = 0; i < TRAITS; i++)
		free(series->traits[i]);
	vec_free(&series->points);
}

/* Adds @point to the series that has the same traits, or else to a new series. */
static void family_add(struct family *family, const struct bench_result *bench,
		       const struct bench_record *point)
{
	struct series new = series_for(bench, family->kind, point);

	vec_each(series, &family->series) {
		family->varying |= differences(series, &new);
		if (family->kind != BENCH_BANDWIDTH && !differences(series, &new) &&
		    bench_is_latency(point) == bench_is_latency(series->points.at[0])) {
			vec_push(&series->points, point);
			series_deinit(&new);
			return;
		}
	}
	vec_push(&new.points, point);
	vec_append(&family->series, new);
}

struct family family_of(const struct bench_result *bench, enum bench_kind kind,
			enum measure measure)
{
	struct family family = { .kind = kind };

	vec_each(point, &bench->points) {
		if (bench_kind_of(bench, point) == kind &&
		    (measure == MEASURE_BOTH ||
		     bench_is_latency(point) == (measure == MEASURE_LATENCY)))
			family_add(&family, bench, point);
	}
	return family;
}

struct family family_of_limits(const struct bench_result *bench)
{
	struct family family = { .kind = BENCH_SUSTAINABLE };

	vec_each(limit, &bench->limits)
		family_add(&family, bench, limit);
	return family;
}

void family_deinit(struct family *family)
{
	vec_each(series, &family->series)
		series_deinit(series);
	vec_free(&family->series);
}

char *family_name(const struct family *family, unsigned int left_out)
{
	if (!family->series.at->points.at[0]->stressor_op)
		left_out |= 1U << TRAIT_STRESS;
	return series_name(family->series.at, ALL_TRAITS & ~family->varying & ~left_out);
}

char *series_name(const struct series *series, unsigned int traits)
{
	static const char *const separators[TRAITS] = { "", ", ", ", ", " ", ", ", " ", " " };
	char *name = xstrdup("");

	for (int i = 0; i < TRAITS; i++) {
		if (!(traits >> i & 1) || !*series->traits[i])
			continue;

		AUTO_FREE char *before = name;
		/* A trait of the stressors needs that word, unless an earlier one is named too. */
		bool needs_noun = i > TRAIT_STRESS && !((traits & ((1U << i) - 1)) >> TRAIT_STRESS);

		name = xasprintf("%s%s%s%s", before,
				 !*before   ? "" :
				 needs_noun ? ", " :
					      separators[i],
				 needs_noun ? "stressors " : "", series->traits[i]);
	}
	return name;
}

double series_x(enum bench_kind kind, const struct bench_record *point)
{
	switch (kind) {
	case BENCH_SUSTAINABLE:
		return point->stride_bytes;
	case BENCH_LADDER:
		return (double)point->stressors;
	case BENCH_LOAD:
		return fmax(point->stressor_bytes_per_s.value, 0);
	default:
		return (double)point->size_bytes;
	}
}

struct label series_value(const struct bench_record *point, double value)
{
	struct label label = { "" };

	if (!isfinite(value))
		return label;
	if (!bench_is_latency(point))
		return text_rate(value);
	if (value >= 99.95)
		return text_duration(value);
	snprintf(label.text, sizeof(label.text), "%.*f ns", value >= 9.995 ? 1 : 2, value);
	return label;
}

bool series_match(const struct series *a, const struct series *b, unsigned int traits)
{
	return !(differences(a, b) & traits);
}

bool family_is_first(const struct family *family, const struct series *series, unsigned int traits)
{
	const struct series *earliest = family->series.at;

	while (!series_match(earliest, series, traits))
		earliest++;
	return earliest == series;
}

double series_slowdown(const struct series *series, const struct bench_record *point)
{
	return bench_cost(point) / bench_cost(series->points.at[0]) - 1;
}

bool series_is_significant(const struct series *series, const struct bench_record *point)
{
	struct estimate a = bench_figure(series->points.at[0])->median,
			b = bench_figure(point)->median;

	return a.high < b.low || b.high < a.low;
}
