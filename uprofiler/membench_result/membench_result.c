#include "membench_result/membench_result.h"

#include <math.h>

#include "util/parse.h"
#include "util/text.h"

const char *const bench_kind_names[] = { "portrait", "bandwidth",   "latency", "sweep",
					 "ladder",   "sustainable", "load",    NULL };

#define RECORD struct bench_event
static const struct field bench_event_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("cpu", cpu, COUNT),
	OPTIONAL("count", count, WHOLE, NAN),
	OPTIONAL("per_line", per_line, REAL, NAN),
	{ 0 },
};
#undef RECORD

#define RECORD struct bench_record
#define MEDIANS                                                                  \
	OPTIONAL("bytes_per_s", bandwidth.median.value, WHOLE, NAN),             \
		OPTIONAL("low_bytes_per_s", bandwidth.median.low, WHOLE, NAN),   \
		OPTIONAL("high_bytes_per_s", bandwidth.median.high, WHOLE, NAN), \
		OPTIONAL("latency_ns", latency.median.value, REAL, NAN),         \
		OPTIONAL("latency_low_ns", latency.median.low, REAL, NAN),       \
		OPTIONAL("latency_high_ns", latency.median.high, REAL, NAN)

static const struct field bench_point_schema[] = {
	OPTIONAL("experiment", experiment, TEXT_OR_NULL, 0),
	REQUIRED("op", op, TEXT),
	OPTIONAL("pattern", pattern, TEXT, 0),
	OPTIONAL("stride_bytes", stride_bytes, WHOLE, NAN),
	OPTIONAL("cache", cache, TEXT_OR_NULL, 0),
	OPTIONAL("pool", pool, TEXT, 0),
	OPTIONAL("cpu", cpu, COUNT, 0),
	OPTIONAL("core_type", core_type, TEXT_OR_NULL, 0),
	OPTIONAL("cores", cores, COUNT, 1),
	OPTIONAL("lockstep", lockstep, BOOL, false),
	REQUIRED("size_bytes", size_bytes, COUNT),
	OPTIONAL("huge_share", huge_share, REAL, NAN),
	MEDIANS,
	OPTIONAL("p95_bytes_per_s", bandwidth.p95, WHOLE, NAN),
	OPTIONAL("worst_bytes_per_s", bandwidth.worst, WHOLE, NAN),
	OPTIONAL("latency_p95_ns", latency.p95, REAL, NAN),
	OPTIONAL("latency_worst_ns", latency.worst, REAL, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	OPTIONAL("stressors", stressors, COUNT, 0),
	OPTIONAL("stressor_op", stressor_op, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_pattern", stressor_pattern, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_cache", stressor_cache, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_pool", stressor_pool, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_bytes", stressor_bytes, WHOLE, NAN),
	OPTIONAL("pace_bytes_per_s", pace_bytes_per_s, WHOLE, NAN),
	OPTIONAL("stressor_bytes_per_s", stressor_bytes_per_s.value, WHOLE, NAN),
	OPTIONAL("stressor_low_bytes_per_s", stressor_bytes_per_s.low, WHOLE, NAN),
	OPTIONAL("stressor_high_bytes_per_s", stressor_bytes_per_s.high, WHOLE, NAN),
	LIST("events", events, bench_event_schema, .omitted_if_empty = true),
	{ 0 },
};

static const struct field bench_level_schema[] = {
	REQUIRED("level", level, TEXT),
	OPTIONAL("op", op, TEXT, 0),
	OPTIONAL("pool", pool, TEXT, 0),
	OPTIONAL("cpu", cpu, COUNT, 0),
	OPTIONAL("core_type", core_type, TEXT_OR_NULL, 0),
	OPTIONAL("size_bytes", size_bytes, COUNT, 0),
	OPTIONAL("reported_bytes", reported_bytes, WHOLE, NAN),
	MEDIANS,
	{ 0 },
};
#undef RECORD

/* Returns the key whose value makes a point unusable, or NULL. */
static const char *check_point(const void *record)
{
	const struct bench_record *point = record;

	if (!point->size_bytes)
		return "size_bytes";
	if (point->stride_bytes <= 0)
		return "stride_bytes";
	if (bench_is_latency(point))
		return point->latency.median.value >= 0.001 ? NULL : "latency_ns";
	return point->bandwidth.median.value >= 1 ? NULL : "bytes_per_s";
}

#define RECORD struct bench_result
#define RECORDS .omits_nulls = true, .deinit = bench_record_deinit
static const struct field bench_schema[] = {
	RESULT_MACHINE,
	RESULT_WARNINGS,
	OPTIONAL("experiment", experiment, TEXT, 0),
	OPTIONAL("engine", engine, TEXT, 0),
	OPTIONAL("vectors", vectors, TEXT, 0),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	OPTIONAL("slice_ns", slice_ns, WHOLE, NAN),
	RESULT_WORDS,
	LIST("levels", levels, bench_level_schema, RECORDS),
	LIST("limits", limits, bench_point_schema, RECORDS, .check = check_point),
	LIST("points", points, bench_point_schema, RECORDS, .check = check_point, .is_main = true),
	{ 0 },
};
#undef RECORD

/* Adds a column NAME:per_line for each perf event, with the value of the point's first core. */
static void add_csv_columns(const struct result *result, const void *record, json_t *row)
{
	const struct bench_record *first = ((const struct bench_result *)result)->points.at;
	const struct bench_record *point = record ?: first;

	for (size_t i = 0;
	     i < first->events.count && first->events.at[i].cpu == first->events.at->cpu; i++) {
		AUTO_FREE char *key = xasprintf("%s:per_line", first->events.at[i].name);
		bool has_value = i < point->events.count && isfinite(point->events.at[i].per_line);

		json_object_set_new(row, key,
				    has_value ? json_sprintf("%g", point->events.at[i].per_line) :
						json_null());
	}
}

const struct result_kind membench_kind = {
	.name = "membench",
	.bytes = sizeof(struct bench_result),
	.schema = bench_schema,
	.add_csv_columns = add_csv_columns,
};

void bench_record_deinit(void *record)
{
	schema_deinit(bench_point_schema, record);
	free(((struct bench_record *)record)->level);
}

void bench_list_deinit(bench_list *list)
{
	vec_each(record, list)
		bench_record_deinit(record);
	vec_free(list);
}

struct bench_record bench_record_copy(const struct bench_record *record)
{
	json_auto_t *object = schema_to_json(bench_point_schema, record, json_object());
	struct bench_record copy = { .reported_bytes = NAN };

	json_object_del(object, "events");
	free(schema_from_json(bench_point_schema, &copy, object));
	return copy;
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
