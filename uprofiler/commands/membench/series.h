/* Groups a benchmark's points into series, and names each by how it differs from the rest. */
#pragma once

#include "membench_result/membench_result.h"
#include "util/text.h"

/* The parameters that identify a series. A set of traits is a bit mask. */
enum trait {
	TRAIT_OP,
	TRAIT_CORE,
	TRAIT_SIZE,
	TRAIT_POOL,
	TRAIT_STRESS,
	TRAIT_STRESS_SIZE,
	TRAIT_STRESS_POOL,
	TRAITS,
};

/* The points that share all traits, and so form one curve. */
struct series {
	char *traits[TRAITS]; /* each trait's value as text, or "" */
	VEC(const struct bench_record *) points;
};

/* All series of one kind of experiment. */
struct family {
	enum bench_kind kind;
	VEC(struct series) series;
	unsigned int varying; /* mask of the traits that differ between the series */
};

enum measure {
	MEASURE_BANDWIDTH,
	MEASURE_LATENCY,
	MEASURE_BOTH,
};

#define ALL_TRAITS ((1U << TRAITS) - 1)
/* The stressors' buffer size can depend on their pool, so these two traits are used together. */
#define STRESS_BUFFER (1U << TRAIT_STRESS_SIZE | 1U << TRAIT_STRESS_POOL)

/* Returns the series of all points of @kind that have the given @measure. */
struct family family_of(const struct bench_result *bench, enum bench_kind kind,
			enum measure measure);
/* Returns a family with a series for each of the result's limits. */
struct family family_of_limits(const struct bench_result *bench);
void family_deinit(struct family *family);

/* Returns the traits that all series share, except @left_out, as text. The caller frees it. */
char *family_name(const struct family *family, unsigned int left_out);
/* Returns the given @traits of @series as text. The caller frees it. */
char *series_name(const struct series *series, unsigned int traits);
/* Returns "core 3", with the core's type if the result has several. The caller frees it. */
char *series_core_name(const struct bench_result *bench, const struct bench_record *point);
/* Returns the parameter that varies within a series: size, stride, stressors or their bandwidth. */
double series_x(enum bench_kind kind, const struct bench_record *point);
/* Formats @value with its unit, as a latency if @point has one and otherwise as a bandwidth. */
struct label series_value(const struct bench_record *point, double value);
bool series_match(const struct series *a, const struct series *b, unsigned int traits);
/* Returns whether @series is the first of the family with its values of @traits. */
bool family_is_first(const struct family *family, const struct series *series, unsigned int traits);
/* Returns cost(@point) / cost(first point of @series) - 1. */
double series_slowdown(const struct series *series, const struct bench_record *point);
/* Returns whether the confidence intervals of @point and the series' first point are disjoint. */
bool series_is_significant(const struct series *series, const struct bench_record *point);
