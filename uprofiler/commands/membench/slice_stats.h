/* Collects the slices of one point, and computes its bandwidth or latency from them. */
#pragma once

#include "commands/membench/engine.h"
#include "membench_result/membench_result.h"

#define SLICE_STATISTIC "median of the slices"

struct slice_stats {
	size_t workers, events;
	uint64_t wanted, slices; /* slices to measure, and slices accepted so far */
	uint64_t dropped_slices; /* disturbed slices that were discarded and repeated */
	uint64_t disturbed_slices; /* disturbed slices accepted after too many were dropped */
	double ns_per_tick;
	VEC(float) lines_per_ns; /* rates, indexed by slice * workers + worker */
	double *lines; /* lines that each worker accessed, timed or not */
	double *counts; /* event counts, indexed by worker * events + event */
};

void slice_stats_init(struct slice_stats *slice_stats, size_t workers, size_t events,
		      uint64_t wanted, double ns_per_tick);
void slice_stats_deinit(struct slice_stats *slice_stats);
/* Adds the slices of @batch. Also reads the workers' perf counters, and closes them. */
FALLIBLE slice_stats_add(struct slice_stats *slice_stats, struct engine_batch *batch);

/* These two return the statistics of the @chosen workers together. */
struct figure slice_stats_bandwidth(const struct slice_stats *slice_stats, const bool *chosen,
				    uint64_t line_bytes);
struct figure slice_stats_latency(const struct slice_stats *slice_stats, const bool *chosen);
/* Appends the event counts of @worker, which ran on @cpu, to @point. */
void slice_stats_describe_events(const struct slice_stats *slice_stats, size_t worker,
				 const struct perf_counters *events, int cpu,
				 struct bench_record *point);
