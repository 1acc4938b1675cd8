#include "membench_result/membench_result.h"

#include <math.h>

#include "util/parse.h"
#include "util/text.h"

const char *const bench_kind_names[] = { "portrait", "bandwidth",   "latency", "sweep",
					 "ladder",   "sustainable", "load",    NULL };

#define RECORD struct bench_result
const struct field bench_schema[] = {
	OPTIONAL("experiment", experiment, TEXT, 0),
	OPTIONAL("engine", engine, TEXT, 0),
	OPTIONAL("vectors", vectors, TEXT, 0),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	OPTIONAL("slice_ns", slice_ns, TIME, NAN),
	{ 0 },
};
#undef RECORD

#define RECORD struct bench_event
const struct field bench_event_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("cpu", cpu, COUNT),
	OPTIONAL("count", count, TIME, NAN),
	OPTIONAL("per_line", per_line, REAL, NAN),
	{ 0 },
};
#undef RECORD

#define RECORD struct bench_record
#define MEDIANS                                                                 \
	OPTIONAL("bytes_per_s", bandwidth.median.value, TIME, NAN),             \
		OPTIONAL("low_bytes_per_s", bandwidth.median.low, TIME, NAN),   \
		OPTIONAL("high_bytes_per_s", bandwidth.median.high, TIME, NAN), \
		OPTIONAL("latency_ns", latency.median.value, REAL, NAN),        \
		OPTIONAL("latency_low_ns", latency.median.low, REAL, NAN),      \
		OPTIONAL("latency_high_ns", latency.median.high, REAL, NAN)

const struct field bench_point_schema[] = {
	OPTIONAL("experiment", experiment, TEXT_OR_NULL, 0),
	REQUIRED("op", op, TEXT),
	OPTIONAL("pattern", pattern, TEXT, 0),
	OPTIONAL("stride_bytes", stride_bytes, TIME, NAN),
	OPTIONAL("cache", cache, TEXT_OR_NULL, 0),
	OPTIONAL("pool", pool, TEXT, 0),
	OPTIONAL("cpu", cpu, COUNT, 0),
	OPTIONAL("core_type", core_type, TEXT_OR_NULL, 0),
	OPTIONAL("cores", cores, COUNT, 1),
	OPTIONAL("lockstep", lockstep, BOOL, false),
	REQUIRED("size_bytes", size_bytes, COUNT),
	OPTIONAL("huge_share", huge_share, REAL, NAN),
	MEDIANS,
	OPTIONAL("p95_bytes_per_s", bandwidth.p95, TIME, NAN),
	OPTIONAL("worst_bytes_per_s", bandwidth.worst, TIME, NAN),
	OPTIONAL("latency_p95_ns", latency.p95, REAL, NAN),
	OPTIONAL("latency_worst_ns", latency.worst, REAL, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	OPTIONAL("stressors", stressors, COUNT, 0),
	OPTIONAL("stressor_op", stressor_op, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_pattern", stressor_pattern, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_cache", stressor_cache, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_pool", stressor_pool, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_bytes", stressor_bytes, TIME, NAN),
	OPTIONAL("pace_bytes_per_s", pace_bytes_per_s, TIME, NAN),
	OPTIONAL("stressor_bytes_per_s", stressor_bytes_per_s.value, TIME, NAN),
	OPTIONAL("stressor_low_bytes_per_s", stressor_bytes_per_s.low, TIME, NAN),
	OPTIONAL("stressor_high_bytes_per_s", stressor_bytes_per_s.high, TIME, NAN),
	{ 0 },
};

const struct field bench_level_schema[] = {
	REQUIRED("level", level, TEXT),
	OPTIONAL("op", op, TEXT, 0),
	OPTIONAL("pool", pool, TEXT, 0),
	OPTIONAL("cpu", cpu, COUNT, 0),
	OPTIONAL("core_type", core_type, TEXT_OR_NULL, 0),
	OPTIONAL("size_bytes", size_bytes, COUNT, 0),
	OPTIONAL("reported_bytes", reported_bytes, TIME, NAN),
	MEDIANS,
	{ 0 },
};
#undef RECORD

void bench_record_deinit(struct bench_record *record)
{
	schema_deinit(bench_point_schema, record);
	vec_each(event, &record->events)
		free(event->name);
	vec_free(&record->events);
	free(record->level);
}

void bench_list_deinit(bench_list *list)
{
	vec_each(record, list)
		bench_record_deinit(record);
	vec_free(list);
}

void bench_result_deinit(struct bench_result *bench)
{
	schema_deinit(bench_schema, bench);
	bench_list_deinit(&bench->points);
	bench_list_deinit(&bench->levels);
	bench_list_deinit(&bench->limits);
}

struct bench_record bench_record_copy(const struct bench_record *record)
{
	json_auto_t *object = schema_to_json(bench_point_schema, record, json_object());
	struct bench_record copy = { .reported_bytes = NAN };

	schema_from_json(bench_point_schema, &copy, object);
	return copy;
}

const char *bench_record_check(const struct bench_record *point)
{
	if (!point->size_bytes)
		return "size_bytes";
	if (point->stride_bytes <= 0)
		return "stride_bytes";
	if (bench_is_latency(point))
		return point->latency.median.value >= 0.001 ? NULL : "latency_ns";
	return point->bandwidth.median.value >= 1 ? NULL : "bytes_per_s";
}

bool bench_is_latency(const struct bench_record *point)
{
	return isfinite(point->latency.median.value);
}

const struct figure *bench_figure(const struct bench_record *point)
{
	return bench_is_latency(point) ? &point->latency : &point->bandwidth;
}

double bench_cost(const struct bench_record *point)
{
	return bench_is_latency(point) ? point->latency.median.value :
					 1 / point->bandwidth.median.value;
}

enum bench_kind bench_kind_of(const struct bench_result *bench, const struct bench_record *point)
{
	int kind = parse_choice(point->experiment ?: bench->experiment, bench_kind_names);

	if (kind <= BENCH_LATENCY || (kind == BENCH_SUSTAINABLE && isnan(point->stride_bytes)))
		return BENCH_BANDWIDTH;
	return (enum bench_kind)kind;
}

const struct bench_record *bench_find_limit(const struct bench_result *bench, const char *pool,
					    const char *op)
{
	const struct bench_record *found = NULL;

	vec_each(limit, &bench->limits) {
		if (strcmp(limit->pool, pool) != 0 ||
		    !text_starts_with(strcmp(limit->op, "zero") == 0 ? "write" : limit->op, op) ||
		    bench_is_latency(limit))
			continue;
		if (!found || limit->cores > found->cores ||
		    (limit->cores == found->cores && bench_cost(limit) > bench_cost(found)))
			found = limit;
	}
	return found;
}
