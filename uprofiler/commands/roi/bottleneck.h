/* Classifies what limits each code region, by comparing it with a result of "bbprof membench". */
#pragma once

#include "commands/roi/result.h"
#include "membench_result/membench_result.h"

/* What membench measured. A figure that it did not measure is NAN. */
struct memory_limits {
	double read_bytes_per_s, write_bytes_per_s, max_bytes_per_s; /* bandwidths of one core */
	double latency_ns; /* latency on one core */
	double shared_bytes_per_s; /* the best total bandwidth of several cores */
};

/* Extracts @limits from @bench. @name is the name of its file, for error messages. */
FALLIBLE bottleneck_find_limits(const struct bench_result *bench, const char *name,
				struct memory_limits *limits);
/* Sets the bound and the memory_share of @region, unless it has no bandwidth. */
void bottleneck_classify(const struct memory_limits *limits, struct traffic_record *region);
