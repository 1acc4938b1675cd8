/* The slices of one point, and the figures that follow from them. */
#pragma once

#include "commands/membench/engine.h"
#include "membench_result/membench_result.h"

#define READINGS_STATISTIC "median of the slices"

struct readings {
	size_t workers, events;
	uint64_t wanted, slices;
	uint64_t dropped_slices; /* disturbed, and measured again */
	uint64_t disturbed_slices; /* that count, because too many were dropped */
	double ns_per_tick;
	VEC(float) lines_per_ns; /* the lanes of each slice */
	double *lines; /* of each lane, timed or not */
	double *counts; /* the events of each lane */
};

void readings_init(struct readings *readings, size_t workers, size_t events, uint64_t wanted,
		   double ns_per_tick);
void readings_deinit(struct readings *readings);
/* Also reads the lanes' events, and closes them. */
FALLIBLE readings_add(struct readings *readings, struct engine_batch *batch);

/* Of the @chosen lanes together. */
struct figure readings_bandwidth(const struct readings *readings, const bool *chosen,
				 uint64_t line_bytes);
struct figure readings_latency(const struct readings *readings, const bool *chosen);
void readings_describe_events(const struct readings *readings, size_t worker,
			      const struct perf_counters *events, int cpu,
			      struct bench_record *point);
