/* What the values of a result mean, for each kind. */
#include <sys/param.h>

#include "result/form.h"
#include "result/reader.h"
#include "util/parse.h"

static bool is_ours(const struct reader *reader)
{
	return strcmp(json_string_value(json_object_get(reader->head, "format")) ?: "", "bbprof") ==
	       0;
}

static const char *samples_from_json(sample_list *samples, const json_t *object)
{
	const json_t *times = json_object_get(object, "trial_ns");
	const json_t *references = json_object_get(object, "reference_ns");

	if (json_array_size(times) != json_array_size(references))
		return times ? "reference_ns" : "trial_ns";
	for (size_t i = 0; i < json_array_size(times); i++) {
		struct sample sample = { json_number_value(json_array_get(times, i)),
					 json_number_value(json_array_get(references, i)) };

		if (MIN(sample.ns, sample.reference_ns) < 1 ||
		    MAX(sample.ns, sample.reference_ns) > 1e15)
			return "trial_ns";
		vec_append(samples, sample);
	}
	return NULL;
}

/* Reads into @vec the list under @key, which may be missing. Is that key if the list is wrong. */
#define LIST_FROM_JSON(vec, schema, object, key)                              \
	({                                                                    \
		const json_t *list = json_object_get(object, key);            \
		bool valid = !list || json_is_array(list);                    \
		for (size_t at = 0; at < json_array_size(list); at++) {       \
			vec_push(vec, 0);                                     \
			valid &= !schema_from_json(schema, &(vec)->at[at],    \
						   json_array_get(list, at)); \
		}                                                             \
		valid ? NULL : (key);                                         \
	})

const char *decode_page(struct page_record *page, const json_t *object)
{
	const char *wrong = schema_from_json(page_schema, page, object)		  ?:
				    schema_from_json(cycles_schema, page, object) ?:
				    samples_from_json(&page->trials, object);

	for (int kind = 0; kind < METER_KINDS && !wrong; kind++)
		wrong = LIST_FROM_JSON(&page->effects[kind], effect_schemas[kind], object,
				       meter_keys[kind]);
	return wrong;
}

static struct error *check_identity(const struct reader *reader, struct result *result)
{
	static const char *const printed_kinds[] = { "calls", "diff",	"doctor", "pool_check",
						     "pools", "totals", NULL };
	double version = json_number_value(json_object_get(reader->head, "version"));
	const char *kind = json_string_value(json_object_get(reader->head, "kind"));
	const json_t *complete = json_object_get(reader->head, "complete");

	if (!is_ours(reader))
		return result_foreign(reader->name);
	if (version > RESULT_VERSION)
		return error_new(STATUS_USAGE, "read it with a newer bbprof",
				 "%s has format version %g, and this bbprof reads up to %d",
				 reader->name, version, RESULT_VERSION);
	if (version < 1 || !kind)
		return reader_bad_key(reader, kind ? "version" : "kind", "");
	if (parse_choice(kind, printed_kinds) >= 0)
		return error_new(STATUS_USAGE, RESULT_FOREIGN_HINT,
				 "%s is printed output of the kind \"%s\", and no result",
				 reader->name, kind);
	if (parse_choice(kind, result_kind_names) < 0)
		return error_new(STATUS_USAGE, "read it with a newer bbprof",
				 "%s holds a result of the unknown kind \"%s\"", reader->name,
				 kind);
	result->kind = parse_choice(kind, result_kind_names);
	result->complete = !json_is_false(complete);
	return reader_bad_key(reader, complete && !json_is_boolean(complete) ? "complete" : NULL,
			      "");
}

static const char *args_from_json(word_list *words, const json_t *object)
{
	json_t *args = json_object_get(object, "args"), *value;
	size_t i;

	json_array_foreach(args, i, value) {
		if (!json_is_string(value))
			return "args";
		vec_push(words, xstrdup(json_string_value(value)));
	}
	return args && !json_is_array(args) ? "args" : NULL;
}

static const char *target_from_json(struct target_record *target, const json_t *object)
{
	json_t *builds = json_object_get(object, "build_ids"), *value;
	const char *key;

	if (args_from_json(&target->args, object))
		return "args";
	if (builds && !json_is_object(builds))
		return "build_ids";
	json_object_foreach(builds, key, value) {
		if (!json_is_string(value))
			return "build_ids";
		vec_push(&target->build_ids, xstrdup(key), xstrdup(json_string_value(value)));
	}
	return schema_from_json(target_schema, target, object);
}

static const char *warnings_from_json(warning_list *warnings, const json_t *array)
{
	json_t *value;
	size_t i;

	json_array_foreach(array, i, value) {
		const char *code = "", *message, *hint = "";

		if (json_unpack(value, "{s?s ss s?s}", "code", &code, "message", &message, "hint",
				&hint))
			return "warnings";
		vec_push(warnings, xstrdup(code), xstrdup(message), xstrdup(hint));
	}
	return NULL;
}

static int by_pages(const void *a, const void *b)
{
	return ORDER(((const struct point_record *)a)->pages,
		     ((const struct point_record *)b)->pages);
}

/* @runtime is the member of @point that must be positive. */
static struct error *decode_point(const struct reader *reader, const struct field *schema,
				  void *point, const struct estimate *runtime, const json_t *value,
				  size_t index)
{
	AUTO_FREE char *place = xasprintf(" in point %zu", index + 1);

	TRY(reader_bad_key(reader, schema_from_json(schema, point, value), place));
	return reader_bad_key(reader, runtime->value > 0 ? NULL : "runtime_ns", place);
}

static struct error *decode_rank(const struct reader *reader, struct result *result)
{
	const json_t *points = json_object_get(reader->head, "points");
	json_t *value;
	size_t i;

	TRY(reader_bad_key(reader, json_array_size(points) ? NULL : "points", ""));
	json_array_foreach(points, i, value) {
		struct point_record point = { 0 };

		TRY(decode_point(reader, point_schema, &point, &point.runtime_ns, value, i));
		vec_append(&result->points, point);
	}
	vec_sort(&result->points, by_pages);
	return reader_bad_key(reader, schema_from_json(rank_schema, result, reader->head), "");
}

static struct error *decode_migrate(const struct reader *reader, struct result *result)
{
	const json_t *points = json_object_get(reader->head, "points");
	json_t *value;
	size_t i;

	TRY(reader_bad_key(reader, json_array_size(points) ? NULL : "points", ""));
	json_array_foreach(points, i, value) {
		vec_push(&result->scenarios, 0);

		struct scenario_record *point = &result->scenarios.at[i];

		TRY(decode_point(reader, scenario_schema, point, &point->runtime_ns, value, i));
	}
	TRY(reader_bad_key(
		reader, LIST_FROM_JSON(&result->unmoved, unmoved_schema, reader->head, "unmoved"),
		""));
	return reader_bad_key(reader, schema_from_json(migrate_schema, result, reader->head), "");
}

static struct error *decode_bench(const struct reader *reader, struct result *result)
{
	const json_t *head = reader->head, *points = json_object_get(head, "points");
	struct bench_result *bench = &result->bench;
	json_t *value;
	size_t i;

	TRY(reader_bad_key(reader, json_array_size(points) ? NULL : "points", ""));
	json_array_foreach(points, i, value) {
		AUTO_FREE char *place = xasprintf(" in point %zu", i + 1);

		vec_push(&bench->points, 0);

		struct bench_record *point = &bench->points.at[i];

		TRY(reader_bad_key(reader, schema_from_json(bench_point_schema, point, value),
				   place));
		TRY(reader_bad_key(
			reader, LIST_FROM_JSON(&point->events, bench_event_schema, value, "events"),
			place));
		TRY(reader_bad_key(reader, bench_record_check(point), place));
	}
	TRY(reader_bad_key(reader,
			   LIST_FROM_JSON(&bench->levels, bench_level_schema, head, "levels"), ""));
	TRY(reader_bad_key(reader,
			   LIST_FROM_JSON(&bench->limits, bench_point_schema, head, "limits"), ""));
	vec_each(limit, &bench->limits)
		TRY(reader_bad_key(reader, bench_record_check(limit), " in \"limits\""));
	TRY(reader_bad_key(reader, args_from_json(&result->words, head), ""));
	return reader_bad_key(reader, schema_from_json(bench_schema, bench, head), "");
}

static struct error *decode_traffic(const struct reader *reader, struct result *result)
{
	const json_t *head = reader->head, *target = json_object_get(head, "target");
	const char *program = json_string_value(json_object_get(target, "program"));
	struct traffic_result *traffic = &result->traffic;
	const char *wrong = json_is_array(json_object_get(head, "regions")) ? NULL : "regions";

	result->target.program = xstrdup(program ?: "unknown");
	TRY(reader_bad_key(reader, args_from_json(&result->target.args, target), " in \"target\""));
	for (int by = 0; by < BREAKDOWNS && !wrong; by++)
		wrong = LIST_FROM_JSON(&traffic->lists[by], traffic_schemas[by], head,
				       breakdown_keys[by]);
	wrong = wrong ?: LIST_FROM_JSON(&traffic->unseen, traffic_unseen_schema, head, "unseen");
	wrong = wrong ?: LIST_FROM_JSON(&traffic->events, traffic_event_schema, head, "events");
	wrong = wrong ?:
			LIST_FROM_JSON(&traffic->timeline, traffic_moment_schema, head, "timeline");
	return reader_bad_key(reader, wrong ?: schema_from_json(traffic_schema, traffic, head), "");
}

static struct error *decode_form(const struct reader *reader, struct result *result)
{
	const json_t *head = reader->head, *target = json_object_get(head, "target");
	const char *program = json_string_value(json_object_get(target, "program"));
	const char *function = json_string_value(json_object_get(target, "function"));

	result->target.program = program ? xstrdup(program) : NULL;
	result->target.function = function ? xstrdup(function) : NULL;
	TRY(reader_bad_key(reader, args_from_json(&result->target.args, target), " in \"target\""));
	return reader_bad_key(
		reader, args_from_json(&result->words, head) ?: form_from_json(result, head), "");
}

struct error *decode_head(struct reader *reader, struct result *result)
{
	const json_t *head = reader->head;

	TRY(check_identity(reader, result));
	if (result_has_function(result))
		TRY(reader_bad_key(
			reader, target_from_json(&result->target, json_object_get(head, "target")),
			" in \"target\""));
	TRY(reader_bad_key(reader,
			   schema_from_json(machine_schema, &result->machine,
					    json_object_get(head, "machine")),
			   " in \"machine\""));
	TRY(reader_bad_key(
		reader,
		schema_from_json(method_schema, result, result->kind >= RESULT_ROI ? NULL : head) ?:
			warnings_from_json(&result->warnings, json_object_get(head, "warnings")),
		""));
	if (result->kind == RESULT_RANK)
		return decode_rank(reader, result);
	if (result->kind == RESULT_MIGRATE)
		return decode_migrate(reader, result);
	if (result->kind == RESULT_MEMBENCH)
		return decode_bench(reader, result);
	if (result->kind == RESULT_ROI)
		return decode_traffic(reader, result);
	if (form_of(result))
		return decode_form(reader, result);

	TRY(reader_bad_key(reader, reader->has_pages ? NULL : "pages", ""));
	TRY(reader_bad_key(reader, schema_from_json(profile_schema, result, head), ""));
	for (int kind = 0; kind < METER_KINDS; kind++)
		TRY(reader_bad_key(reader,
				   LIST_FROM_JSON(&result->meters[kind], meter_schemas[kind], head,
						  meter_keys[kind]),
				   ""));
	TRY(reader_bad_key(reader,
			   samples_from_json(&result->controls, json_object_get(head, "controls")),
			   " in \"controls\""));

	struct error *error = reader->bad_page;

	reader->bad_page = NULL;
	return error;
}
