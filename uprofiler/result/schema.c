#include "result/schema.h"

#include <math.h>

#include "commands/results/profile_diff.h"
#include "util/parse.h"

/* Beyond this a double skips integers, and no time, count or ratio is this large. */
#define LARGEST_NUMBER 9e15

#define RECORD struct target_record
const struct field target_schema[] = {
	REQUIRED("program", program, TEXT),
	REQUIRED("function", function, TEXT),
	OPTIONAL("call_first", call_first, COUNT, 1),
	OPTIONAL("call_last", call_last, COUNT, 1),
	{ 0 },
};
#undef RECORD

#define RECORD struct machine_record
const struct field machine_schema[] = {
	OPTIONAL("cpu", cpu, TEXT, 0),
	OPTIONAL("arch", arch, TEXT, 0),
	OPTIONAL("kernel", kernel, TEXT, 0),
	OPTIONAL("page_bytes", page_bytes, COUNT, 4096),
	OPTIONAL("emulated", emulated, BOOL, false),
	OPTIONAL("clock", clock, TEXT_OR_NULL, 0),
	OPTIONAL("clock_resolution_ns", clock_resolution_ns, REAL, NAN),
	{ 0 },
};
#undef RECORD

#define RECORD struct page_record
const struct field page_schema[] = {
	REQUIRED("region", region, REGION),
	REQUIRED("mapping", mapping, TEXT),
	REQUIRED("offset", offset, INTEGER),
	OPTIONAL("object", object, TEXT_OR_NULL, 0),
	OPTIONAL("object_offset_bytes", object_offset_bytes, INTEGER, 0),
	REQUIRED("impact", impact.value, REAL),
	OPTIONAL("impact_low", impact.low, REAL, NAN),
	OPTIONAL("impact_high", impact.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	OPTIONAL("group_pages", group_pages, COUNT, 1),
	OPTIONAL("samples", samples, COUNT, 0),
	OPTIONAL("min_ns", min_ns, TIME, NAN),
	OPTIONAL("mean_ns", mean_ns, TIME, NAN),
	OPTIONAL("max_ns", max_ns, TIME, NAN),
	{ 0 },
};

const struct field cycles_schema[] = {
	OPTIONAL("min_cycles", cycles.low, TIME, 0),
	OPTIONAL("mean_cycles", cycles.value, TIME, 0),
	OPTIONAL("max_cycles", cycles.high, TIME, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct meter_record
static const struct field event_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("count", baseline.value, REAL, NAN),
	OPTIONAL("count_low", baseline.low, REAL, NAN),
	OPTIONAL("count_high", baseline.high, REAL, NAN),
	OPTIONAL("counted", seen, BOOL, true),
	{ 0 },
};

static const struct field phase_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("runtime_ns", baseline.value, TIME, NAN),
	OPTIONAL("runtime_low_ns", baseline.low, TIME, NAN),
	OPTIONAL("runtime_high_ns", baseline.high, TIME, NAN),
	OPTIONAL("called", seen, BOOL, true),
	{ 0 },
};

const struct field *const meter_schemas[] = { event_schema, phase_schema };
#undef RECORD

#define RECORD struct effect_record
static const struct field event_effect_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("change", change.value, REAL),
	OPTIONAL("change_low", change.low, REAL, NAN),
	OPTIONAL("change_high", change.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	{ 0 },
};

static const struct field phase_effect_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("impact", change.value, REAL),
	OPTIONAL("impact_low", change.low, REAL, NAN),
	OPTIONAL("impact_high", change.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	{ 0 },
};

const struct field *const effect_schemas[] = { event_effect_schema, phase_effect_schema };
#undef RECORD

#define RECORD struct call_record
const struct field call_schema[] = {
	REQUIRED("call", call, COUNT),
	REQUIRED("runtime_ns", runtime_ns, TIME),
	{ 0 },
};
#undef RECORD

#define RECORD struct point_record
const struct field point_schema[] = {
	REQUIRED("pages", pages, COUNT),
	REQUIRED("runtime_ns", runtime_ns.value, TIME),
	OPTIONAL("runtime_low_ns", runtime_ns.low, TIME, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, TIME, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct scenario_record
const struct field scenario_schema[] = {
	REQUIRED("pages", pages, COUNT),
	OPTIONAL("pool", pool, TEXT, 0),
	OPTIONAL("interfered", interfered, BOOL, false),
	REQUIRED("runtime_ns", runtime_ns.value, TIME),
	OPTIONAL("runtime_low_ns", runtime_ns.low, TIME, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, TIME, NAN),
	REQUIRED("max_ns", max_ns.value, TIME),
	OPTIONAL("max_low_ns", max_ns.low, TIME, NAN),
	OPTIONAL("max_high_ns", max_ns.high, TIME, NAN),
	OPTIONAL("change", change.value, REAL, NAN),
	OPTIONAL("change_low", change.low, REAL, NAN),
	OPTIONAL("change_high", change.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	OPTIONAL("moved", moved, TEXT_OR_NULL, 0),
	OPTIONAL("rest", rest, TEXT_OR_NULL, 0),
	OPTIONAL("interfere_pool", interfere_pool, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_bytes", stressor_bytes, COUNT, 0),
	OPTIONAL("colors", colors, COUNT, 0),
	OPTIONAL("unmoved_pages", unmoved_pages, COUNT, 0),
	OPTIONAL("samples", samples, COUNT, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct unmoved_record
const struct field unmoved_schema[] = {
	REQUIRED("region", region, REGION),
	REQUIRED("mapping", mapping, TEXT),
	REQUIRED("offset", offset, INTEGER),
	OPTIONAL("reason", reason, TEXT, 0),
	OPTIONAL("share_of_trials", share, REAL, NAN),
	{ 0 },
};
#undef RECORD

#define RECORD struct total
const struct field total_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("region", region, REGION),
	REQUIRED("share", share, REAL),
	REQUIRED("pages", pages, COUNT),
	REQUIRED("significant_pages", significant_pages, COUNT),
	REQUIRED("impact", impact.value, REAL),
	REQUIRED("impact_low", impact.low, REAL),
	REQUIRED("impact_high", impact.high, REAL),
	{ 0 },
};
#undef RECORD

#define RECORD struct change
const struct field change_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("region", region, REGION),
	REQUIRED("first_pages", first_pages, COUNT),
	REQUIRED("second_pages", second_pages, COUNT),
	REQUIRED("first_impact", first, REAL),
	REQUIRED("second_impact", second, REAL),
	REQUIRED("difference", difference.value, REAL),
	REQUIRED("difference_low", difference.low, REAL),
	REQUIRED("difference_high", difference.high, REAL),
	REQUIRED("significant", significant, BOOL),
	{ 0 },
};
#undef RECORD

#define RECORD struct diff
const struct field diff_schema[] = {
	REQUIRED("same_build", same_build, BOOL),
	REQUIRED("correlation", correlation, REAL),
	REQUIRED("first_serves_second", first_for_second.share, REAL),
	REQUIRED("second_top_pages", first_for_second.pages, COUNT),
	REQUIRED("second_serves_first", second_for_first.share, REAL),
	REQUIRED("first_top_pages", second_for_first.pages, COUNT),
	{ 0 },
};
#undef RECORD

#define RECORD struct result
const struct field method_schema[] = {
	OPTIONAL("backend", backend, TEXT, 0),
	OPTIONAL("mode", mode, TEXT, 0),
	OPTIONAL("pool", pool, TEXT_OR_NULL, 0),
	OPTIONAL("rest", rest, TEXT_OR_NULL, 0),
	OPTIONAL("restart", restart, TEXT, 0),
	OPTIONAL("restart_reason", restart_reason, TEXT_OR_NULL, 0),
	OPTIONAL("regions", regions, TEXT_OR_NULL, 0),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	OPTIONAL("cpu", cpu, INTEGER, -1),
	OPTIONAL("realtime", realtime, BOOL, false),
	OPTIONAL("seed", seed, COUNT, 0),
	OPTIONAL("baseline_ns", baseline_ns.value, TIME, NAN),
	OPTIONAL("baseline_low_ns", baseline_ns.low, TIME, NAN),
	OPTIONAL("baseline_high_ns", baseline_ns.high, TIME, NAN),
	OPTIONAL("sweep_ns", sweep_ns, TIME, NAN),
	OPTIONAL("trials", trials, COUNT, 0),
	{ 0 },
};

const struct field profile_schema[] = {
	OPTIONAL("ranked_by", ranked_by, TEXT_OR_NULL, 0),
	{ 0 },
};

const struct field rank_schema[] = {
	REQUIRED("working_set_pages", working_set_pages, COUNT),
	OPTIONAL("working_set_low_pages", working_set_low_pages, COUNT, 0),
	OPTIONAL("working_set_high_pages", working_set_high_pages, COUNT, 0),
	OPTIONAL("reversed", reversed, BOOL, false),
	{ 0 },
};

const struct field migrate_schema[] = {
	OPTIONAL("verdict", verdict, TEXT_OR_NULL, 0),
	OPTIONAL("summary", summary, TEXT_OR_NULL, 0),
	OPTIONAL("sweep", sweep, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_op", stressor_op, TEXT_OR_NULL, 0),
	OPTIONAL("stressors", stressors, COUNT, 0),
	OPTIONAL("color_conflict", color_conflict, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

json_t *field_to_json(const struct field *field, const void *record)
{
	const void *at = (const char *)record + field->offset;

	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_TEXT_OR_NULL:
		return json_string(*(char *const *)at) ?: json_null();
	case FIELD_INTEGER:
	case FIELD_COUNT:
		return json_integer(*(const int64_t *)at);
	case FIELD_REAL:
		return json_real(*(const double *)at) ?: json_null();
	case FIELD_TIME:
		return isfinite(*(const double *)at) ? json_integer(llround(*(const double *)at)) :
						       json_null();
	case FIELD_BOOL:
		return json_boolean(*(const bool *)at);
	case FIELD_REGION:
		return json_string(region_names[*(const enum region *)at]);
	}
	return json_null();
}

json_t *schema_to_json(const struct field *schema, const void *record, json_t *object)
{
	for (; schema->key; schema++)
		json_object_set_new(object, schema->key, field_to_json(schema, record));
	return object;
}

json_t *schema_list_to_json(const struct field *schema, const void *records, size_t count,
			    size_t record_bytes)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, schema_to_json(schema,
							   (const char *)records + i * record_bytes,
							   json_object()));
	return list;
}

static bool number_from_json(const struct field *field, void *at, const json_t *value)
{
	double number = value ? json_number_value(value) : field->otherwise;

	if ((value && !json_is_number(value)) || fabs(number) > LARGEST_NUMBER)
		return false;
	if (field->type == FIELD_REAL || field->type == FIELD_TIME) {
		*(double *)at = number;
		return true;
	}
	*(int64_t *)at = (int64_t)number;
	return number == floor(number) && (number >= 0 || field->type == FIELD_INTEGER);
}

/* @value is NULL for a key that is missing or null. */
static bool field_from_json(const struct field *field, void *at, const json_t *value)
{
	const char *text = json_string_value(value);
	int region;

	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_TEXT_OR_NULL:
		if (text || field->type == FIELD_TEXT)
			*(char **)at = xstrdup(text ?: "unknown");
		return text || !value;
	case FIELD_BOOL:
		*(bool *)at = value ? json_is_true(value) : field->otherwise != 0;
		return !value || json_is_boolean(value);
	case FIELD_REGION:
		region = text ? parse_choice(text, region_names) : -1;
		*(enum region *)at = region < 0 ? REGION_ANON : (enum region)region;
		return region >= 0;
	default:
		return number_from_json(field, at, value);
	}
}

const char *schema_from_json(const struct field *schema, void *record, const json_t *object)
{
	const char *wrong = NULL;

	for (; schema->key; schema++) {
		const json_t *value = json_object_get(object, schema->key);

		if (json_is_null(value))
			value = NULL;
		if (!field_from_json(schema, (char *)record + schema->offset, value) ||
		    (schema->required && !value))
			wrong = wrong ?: schema->key;
	}
	return wrong;
}

void schema_deinit(const struct field *schema, void *record)
{
	for (; schema->key; schema++) {
		if (schema->type == FIELD_TEXT || schema->type == FIELD_TEXT_OR_NULL)
			cleanup_free((char *)record + schema->offset);
	}
}
