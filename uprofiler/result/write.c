/* Writes a result a record at a time, one to a line. */
#include <math.h>

#include "result/form.h"
#include "util/file.h"
#include "util/text.h"

static void put(json_t *value, FILE *file)
{
	json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
	json_decref(value);
}

static void put_members(json_t *object, FILE *file)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		fprintf(file, ",\n  \"%s\": ", key);
		put(json_incref(value), file);
	}
	json_decref(object);
}

static json_t *words_to_json(const word_list *words)
{
	json_t *args = json_array();

	vec_each(arg, words)
		json_array_append_new(args, json_string(*arg));
	return args;
}

static json_t *target_to_json(const struct target_record *target)
{
	json_t *object = schema_to_json(target_schema, target, json_object());
	json_t *builds = json_object();

	vec_each(build, &target->build_ids)
		json_object_set_new(builds, build->mapping, json_string(build->id));
	json_object_set_new(object, "args", words_to_json(&target->args));
	json_object_set_new(object, "build_ids", builds);
	return object;
}

static json_t *warnings_to_json(const warning_list *warnings)
{
	json_t *array = json_array();

	vec_each(warning, warnings) {
		AUTO_FREE char *message = text_utf8(warning->message);
		AUTO_FREE char *hint = text_utf8(warning->hint);

		json_array_append_new(array, json_pack("{ss ss ss}", "code", warning->code,
						       "message", message, "hint", hint));
	}
	return array;
}

static json_t *add_samples(json_t *object, const sample_list *samples)
{
	json_t *times = json_array(), *references = json_array();

	vec_each(sample, samples) {
		json_array_append_new(times, json_integer(llround(sample->ns)));
		json_array_append_new(references, json_integer(llround(sample->reference_ns)));
	}
	json_object_set_new(object, "trial_ns", times);
	json_object_set_new(object, "reference_ns", references);
	return object;
}

static void put_record(json_t *record, bool first, FILE *file)
{
	fputs(first ? "\n    " : ",\n    ", file);
	put(record, file);
}

static void put_profile(const struct result *result, FILE *file)
{
	json_t *head = schema_to_json(profile_schema, result, json_object());

	for (int kind = 0; kind < METER_KINDS; kind++)
		json_object_set_new(
			head, meter_keys[kind],
			SCHEMA_LIST_TO_JSON(meter_schemas[kind], &result->meters[kind]));
	put_members(head, file);
	fputs(",\n  \"pages\": [", file);
	vec_each(page, &result->pages) {
		json_t *record = schema_to_json(page_schema, page, json_object());

		if (result_is_legacy(result))
			schema_to_json(cycles_schema, page, record);
		if (!page->object)
			json_object_set_new(record, "object_offset_bytes", json_null());
		for (int kind = 0; kind < METER_KINDS; kind++) {
			if (page->effects[kind].count)
				json_object_set_new(record, meter_keys[kind],
						    SCHEMA_LIST_TO_JSON(effect_schemas[kind],
									&page->effects[kind]));
		}
		put_record(page->trials.count ? add_samples(record, &page->trials) : record,
			   page == result->pages.at, file);
	}
	fputs("\n  ],\n  \"controls\": ", file);
	put(add_samples(json_object(), &result->controls), file);
}

#define PUT_LIST(key, schema, vec, file) \
	put_list(key, schema, (vec)->at, (vec)->count, sizeof(*(vec)->at), file)

static void put_list(const char *key, const struct field *schema, const void *records, size_t count,
		     size_t record_bytes, FILE *file)
{
	fprintf(file, ",\n  \"%s\": [", key);
	for (size_t i = 0; i < count; i++)
		put_record(schema_to_json(schema, (const char *)records + i * record_bytes,
					  json_object()),
			   !i, file);
	fputs(count ? "\n  ]" : "]", file);
}

/* A record leaves out the keys that do not apply to it. */
static void put_bench_list(const char *key, const struct field *schema, const bench_list *list,
			   FILE *file)
{
	fprintf(file, ",\n  \"%s\": [", key);
	vec_each(point, list) {
		json_t *record = schema_to_json(schema, point, json_object());

		for (const struct field *field = schema; field->key; field++) {
			if (json_is_null(json_object_get(record, field->key)))
				json_object_del(record, field->key);
		}
		if (point->events.count)
			json_object_set_new(
				record, "events",
				SCHEMA_LIST_TO_JSON(bench_event_schema, &point->events));
		put_record(record, point == list->at, file);
	}
	fputs(list->count ? "\n  ]" : "]", file);
}

static void put_bench(const struct result *result, FILE *file)
{
	json_t *head = schema_to_json(bench_schema, &result->bench, json_object());

	json_object_set_new(head, "args", words_to_json(&result->words));
	put_members(head, file);
	put_bench_list("levels", bench_level_schema, &result->bench.levels, file);
	put_bench_list("limits", bench_point_schema, &result->bench.limits, file);
	put_bench_list("points", bench_point_schema, &result->bench.points, file);
}

static void put_traffic(const struct traffic_result *traffic, FILE *file)
{
	put_members(schema_to_json(traffic_schema, traffic, json_object()), file);
	for (int by = 0; by < BREAKDOWNS; by++)
		PUT_LIST(breakdown_keys[by], traffic_schemas[by], &traffic->lists[by], file);
	PUT_LIST("unseen", traffic_unseen_schema, &traffic->unseen, file);
	PUT_LIST("events", traffic_event_schema, &traffic->events, file);
	PUT_LIST("timeline", traffic_moment_schema, &traffic->timeline, file);
}

static void put_form(const struct form *form, const struct result *result, FILE *file)
{
	json_t *head =
		schema_to_json(form->head, (const char *)result + form->head_offset, json_object());

	json_object_set_new(head, "args", words_to_json(&result->words));
	put_members(head, file);
	for (const struct list_form *list = form->lists; list->key; list++) {
		const struct any_list *records = form_list(list, result);

		put_list(list->key, list->schema, records->at, records->count, list->record_bytes,
			 file);
	}
}

static void put_body(const struct result *result, FILE *file)
{
	switch (result->kind) {
	case RESULT_PROFILE:
		put_profile(result, file);
		break;
	case RESULT_RANK:
		put_members(schema_to_json(rank_schema, result, json_object()), file);
		PUT_LIST("points", point_schema, &result->points, file);
		break;
	case RESULT_MIGRATE:
		put_members(schema_to_json(migrate_schema, result, json_object()), file);
		PUT_LIST("points", scenario_schema, &result->scenarios, file);
		PUT_LIST("unmoved", unmoved_schema, &result->unmoved, file);
		break;
	case RESULT_MEMBENCH:
		put_bench(result, file);
		break;
	case RESULT_ROI:
		put_traffic(&result->traffic, file);
		break;
	default:
		put_form(form_of(result), result, file);
	}
}

void result_write(const struct result *result, FILE *file)
{
	bool has_target = result_has_function(result);
	json_t *head = json_object();

	if (has_target)
		json_object_set_new(head, "target", target_to_json(&result->target));
	else if (result->target.program)
		json_object_set_new(head, "target",
				    json_pack("{ss ss* so}", "program", result->target.program,
					      "function", result->target.function, "args",
					      words_to_json(&result->target.args)));
	json_object_set_new(head, "machine",
			    schema_to_json(machine_schema, &result->machine, json_object()));
	if (has_target)
		schema_to_json(method_schema, result, head);
	json_object_set_new(head, "warnings", warnings_to_json(&result->warnings));

	fprintf(file,
		"{\n  \"format\": \"bbprof\", \"version\": %d, \"kind\": \"%s\", \"complete\": %s",
		RESULT_VERSION, result_kind_names[result->kind],
		result->complete ? "true" : "false");
	put_members(head, file);
	put_body(result, file);
	fputs("\n}\n", file);
}

struct error *result_save(const struct result *result, const char *path, bool keep_old)
{
	CLEANUP(replacement_deinit) struct replacement file = { 0 };

	TRY(replacement_init(&file, path));
	result_write(result, file.stream);
	return replacement_commit(&file, keep_old);
}
