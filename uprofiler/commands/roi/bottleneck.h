/* Says what limits each region, by comparing it with what membench found that memory can do. */
#pragma once

#include "commands/roi/result.h"
#include "membench_result/membench_result.h"

/* Of one core alone, but for the last. NAN if it was not measured. */
struct memory_limits {
	double read_bytes_per_s, write_bytes_per_s, max_bytes_per_s;
	double latency_ns;
	double shared_bytes_per_s;
};

/* @name is that of the file, for messages. */
FALLIBLE bottleneck_find_limits(const struct bench_result *bench, const char *name,
				struct memory_limits *limits);
void bottleneck_classify(const struct memory_limits *limits, struct traffic_record *region);
