/* Sorts a benchmark's points into series, and names each by what tells it from the others. */
#pragma once

#include "membench_result/membench_result.h"
#include "util/text.h"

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

struct series {
	char *traits[TRAITS];
	VEC(const struct bench_record *) points;
};

/* The points of one kind of experiment. */
struct family {
	enum bench_kind kind;
	VEC(struct series) series;
	unsigned int varying; /* a bit for each trait */
};

enum measure {
	MEASURE_BANDWIDTH,
	MEASURE_LATENCY,
	MEASURE_BOTH,
};

#define ALL_TRAITS ((1U << TRAITS) - 1)
/* A pool may decide the size of the stressors, so these go together. */
#define STRESS_BUFFER (1U << TRAIT_STRESS_SIZE | 1U << TRAIT_STRESS_POOL)

struct family family_of(const struct bench_result *bench, enum bench_kind kind,
			enum measure measure);
/* A series for each limit. */
struct family family_of_limits(const struct bench_result *bench);
void family_deinit(struct family *family);

/* What all series have in common, for the caller to free. */
char *family_name(const struct family *family, unsigned int left_out);
/* These @traits in words, for the caller to free. */
char *series_name(const struct series *series, unsigned int traits);
/* "core 3", with its type if the result has several. For the caller to free. */
char *series_core_name(const struct bench_result *bench, const struct bench_record *point);
/* What changes within a series. */
double series_x(enum bench_kind kind, const struct bench_record *point);
/* A value of the figure that @point has, with its unit. */
struct label series_value(const struct bench_record *point, double value);
bool series_agree(const struct series *a, const struct series *b, unsigned int traits);
/* Whether no earlier series agrees with this one in @traits. */
bool family_leads(const struct family *family, const struct series *series, unsigned int traits);
/* How much longer a line takes at @point than at the first, as a fraction. */
double series_slowdown(const struct series *series, const struct bench_record *point);
/* Whether the intervals of those two lie apart. */
bool series_differs(const struct series *series, const struct bench_record *point);
