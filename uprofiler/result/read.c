/* Reads a result. Jansson parses every value, but never sees all the pages as one tree. */
#include <sys/param.h>

#include "result/form.h"
#include "util/parse.h"
#include "util/text.h"

/* What Jansson sees at once takes many times its size: a page, or all but the pages. */
#define MOST_TREE_BYTES (256UL << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	const char *name;
	const char *text, *at, *end;
	json_t *head; /* every member but the pages */
	size_t head_bytes;
	bool has_pages;
	/* Reported last, because in a newer version's file that is not the problem. */
	struct error *bad_page;
};

static void reader_deinit(struct reader *reader)
{
	json_decref(reader->head);
	error_free(reader->bad_page);
}

static bool is_ours(const struct reader *reader)
{
	return strcmp(json_string_value(json_object_get(reader->head, "format")) ?: "", "bbprof") ==
	       0;
}

struct error *result_foreign(const char *name)
{
	return error_new(STATUS_USAGE, RESULT_FOREIGN_HINT, "%s is not a bbprof result file", name);
}

static struct error *damaged(const struct reader *reader, const char *problem)
{
	AUTO_FREE char *old = xasprintf("%s.old", reader->name);
	struct error *error = error_new(STATUS_USAGE, "measure it again", "%s is damaged: %s",
					reader->name, problem);

	return access(old, R_OK) ? error :
				   error_hint(error, "measure it again, or use the older %s", old);
}

static struct error *bad_syntax(const struct reader *reader, const char *detail)
{
	size_t line = 1;

	if (reader->at >= reader->end)
		return error_reword(damaged(reader, ""), "%s is truncated", reader->name);
	for (const char *at = reader->text; at < reader->at; at++)
		line += *at == '\n';

	AUTO_FREE char *problem = xasprintf("line %zu: %s", line, detail);

	return damaged(reader, problem);
}

static struct error *bad_key(const struct reader *reader, const char *key, const char *place)
{
	if (!key)
		return NULL;

	AUTO_FREE char *problem = xasprintf("\"%s\" is missing or invalid%s", key, place);

	return damaged(reader, problem);
}

static bool take(struct reader *reader, char wanted)
{
	reader->at += strspn(reader->at, " \t\r\n");
	if (reader->at == reader->end || *reader->at != wanted)
		return false;
	reader->at++;
	return true;
}

/* Whether the next value ends within so many @bytes. This is far faster than parsing it. */
static bool is_within(const struct reader *reader, size_t bytes)
{
	bool quoted = false;
	long depth = 0;

	if ((size_t)(reader->end - reader->at) <= bytes)
		return true;
	for (const char *at = reader->at; at < reader->at + bytes; at++) {
		if (quoted && *at == '\\')
			at++;
		else if (*at == '"')
			quoted = !quoted;
		else if (!quoted && (*at == '[' || *at == '{'))
			depth++;
		else if (!quoted &&
			 (*at == ']' || *at == '}' ? depth-- <= 0 :
						     !depth && (*at == ',' || *at == ':')))
			return true;
	}
	return false;
}

static struct error *take_value(struct reader *reader, json_t **value)
{
	size_t room = MOST_TREE_BYTES - MIN(reader->head_bytes, MOST_TREE_BYTES);
	json_error_t problem;

	if (!is_within(reader, room))
		return error_new(
			STATUS_USAGE, RESULT_FOREIGN_HINT,
			"%s has more than the %lu MiB that a result can have beside its pages",
			reader->name, MOST_TREE_BYTES >> 20);
	*value = json_loadb(reader->at, MIN((size_t)(reader->end - reader->at), room),
			    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL,
			    &problem);
	reader->at += problem.position;
	return *value ? NULL : bad_syntax(reader, problem.text);
}

static const char *samples_from_json(sample_list *samples, const json_t *object)
{
	const json_t *times = json_object_get(object, "trial_ns");
	const json_t *references = json_object_get(object, "reference_ns");

	if (json_array_size(times) != json_array_size(references))
		return "reference_ns";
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
#define LIST_FROM_JSON(vec, schema, object, key)                                 \
	({                                                                       \
		const json_t *list = json_object_get(object, key);               \
		bool valid = !list || json_is_null(list) || json_is_array(list); \
		for (size_t at = 0; at < json_array_size(list); at++) {          \
			vec_push(vec, 0);                                        \
			valid &= !schema_from_json(schema, &(vec)->at[at],       \
						   json_array_get(list, at));    \
		}                                                                \
		valid ? NULL : (key);                                            \
	})

static const char *page_from_json(struct page_record *page, const json_t *object)
{
	const char *wrong = schema_from_json(page_schema, page, object)		  ?:
				    schema_from_json(cycles_schema, page, object) ?:
				    samples_from_json(&page->trials, object);

	for (int kind = 0; kind < METER_KINDS && !wrong; kind++)
		wrong = LIST_FROM_JSON(&page->effects[kind], effect_schemas[kind], object,
				       meter_keys[kind]);
	return wrong;
}

static struct error *take_pages(struct reader *reader, struct result *result)
{
	reader->has_pages = true;
	if (take(reader, ']'))
		return NULL;
	do {
		json_auto_t *record = NULL;
		struct page_record page = { 0 };

		TRY(take_value(reader, &record));

		const char *wrong = page_from_json(&page, record);

		vec_append(&result->pages, page);
		if (wrong && !reader->bad_page) {
			AUTO_FREE char *place = xasprintf(" in page %zu", result->pages.count);

			reader->bad_page = bad_key(reader, wrong, place);
		}
	} while (take(reader, ','));
	return take(reader, ']') ? NULL : bad_syntax(reader, "',' or ']' expected");
}

static struct error *take_member(struct reader *reader, struct result *result)
{
	json_auto_t *key = NULL;
	const char *start = reader->at;
	json_t *value = NULL;

	TRY(take_value(reader, &key));
	if (!json_is_string(key) || !take(reader, ':'))
		return bad_syntax(reader, "a key and ':' expected");
	if (strcmp(json_string_value(key), "pages") == 0 && take(reader, '['))
		return take_pages(reader, result);
	TRY(take_value(reader, &value));
	reader->head_bytes += (size_t)(reader->at - start);
	json_object_set_new(reader->head, json_string_value(key), value);
	return NULL;
}

static struct error *take_document(struct reader *reader, struct result *result)
{
	if (text_starts_with(reader->at, BYTE_ORDER_MARK))
		reader->at += strlen(BYTE_ORDER_MARK);
	if (!take(reader, '{') || take(reader, '}'))
		return reader->text == reader->end ? damaged(reader, "it is empty") :
						     result_foreign(reader->name);
	do {
		TRY(take_member(reader, result));
	} while (take(reader, ','));
	if (!take(reader, '}'))
		return bad_syntax(reader, "',' or '}' expected");
	reader->at += strspn(reader->at, " \t\r\n");
	return reader->at == reader->end ? NULL : bad_syntax(reader, "text after the end");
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
		return bad_key(reader, kind ? "version" : "kind", "");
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
	return bad_key(reader, complete && !json_is_boolean(complete) ? "complete" : NULL, "");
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

	TRY(bad_key(reader, schema_from_json(schema, point, value), place));
	return bad_key(reader, runtime->value > 0 ? NULL : "runtime_ns", place);
}

static struct error *decode_rank(const struct reader *reader, struct result *result)
{
	const json_t *points = json_object_get(reader->head, "points");
	json_t *value;
	size_t i;

	TRY(bad_key(reader, json_array_size(points) ? NULL : "points", ""));
	json_array_foreach(points, i, value) {
		struct point_record point = { 0 };

		TRY(decode_point(reader, point_schema, &point, &point.runtime_ns, value, i));
		vec_append(&result->points, point);
	}
	vec_sort(&result->points, by_pages);
	return bad_key(reader, schema_from_json(rank_schema, result, reader->head), "");
}

static struct error *decode_migrate(const struct reader *reader, struct result *result)
{
	const json_t *points = json_object_get(reader->head, "points");
	json_t *value;
	size_t i;

	TRY(bad_key(reader, json_array_size(points) ? NULL : "points", ""));
	json_array_foreach(points, i, value) {
		vec_push(&result->scenarios, 0);

		struct scenario_record *point = &result->scenarios.at[i];

		TRY(decode_point(reader, scenario_schema, point, &point->runtime_ns, value, i));
	}
	TRY(bad_key(reader,
		    LIST_FROM_JSON(&result->unmoved, unmoved_schema, reader->head, "unmoved"), ""));
	return bad_key(reader, schema_from_json(migrate_schema, result, reader->head), "");
}

static struct error *decode_bench(const struct reader *reader, struct result *result)
{
	const json_t *head = reader->head, *points = json_object_get(head, "points");
	struct bench_result *bench = &result->bench;
	json_t *value;
	size_t i;

	TRY(bad_key(reader, json_array_size(points) ? NULL : "points", ""));
	json_array_foreach(points, i, value) {
		AUTO_FREE char *place = xasprintf(" in point %zu", i + 1);

		vec_push(&bench->points, 0);

		struct bench_record *point = &bench->points.at[i];

		TRY(bad_key(reader, schema_from_json(bench_point_schema, point, value), place));
		TRY(bad_key(reader,
			    LIST_FROM_JSON(&point->events, bench_event_schema, value, "events"),
			    place));
		TRY(bad_key(reader, bench_record_check(point), place));
	}
	TRY(bad_key(reader, LIST_FROM_JSON(&bench->levels, bench_level_schema, head, "levels"),
		    ""));
	TRY(bad_key(reader, LIST_FROM_JSON(&bench->limits, bench_point_schema, head, "limits"),
		    ""));
	vec_each(limit, &bench->limits)
		TRY(bad_key(reader, bench_record_check(limit), " in \"limits\""));
	TRY(bad_key(reader, args_from_json(&result->target.args, head), ""));
	return bad_key(reader, schema_from_json(bench_schema, bench, head), "");
}

static struct error *decode_traffic(const struct reader *reader, struct result *result)
{
	const json_t *head = reader->head, *target = json_object_get(head, "target");
	const char *program = json_string_value(json_object_get(target, "program"));
	struct traffic_result *traffic = &result->traffic;
	const char *wrong = json_is_array(json_object_get(head, "regions")) ? NULL : "regions";

	result->target.program = xstrdup(program ?: "unknown");
	TRY(bad_key(reader, args_from_json(&result->target.args, target), " in \"target\""));
	for (int by = 0; by < BREAKDOWNS && !wrong; by++)
		wrong = LIST_FROM_JSON(&traffic->lists[by], traffic_schemas[by], head,
				       breakdown_keys[by]);
	wrong = wrong ?: LIST_FROM_JSON(&traffic->unseen, traffic_unseen_schema, head, "unseen");
	wrong = wrong ?: LIST_FROM_JSON(&traffic->events, traffic_event_schema, head, "events");
	wrong = wrong ?:
			LIST_FROM_JSON(&traffic->timeline, traffic_moment_schema, head, "timeline");
	return bad_key(reader, wrong ?: schema_from_json(traffic_schema, traffic, head), "");
}

static struct error *decode_form(const struct reader *reader, struct result *result)
{
	const json_t *head = reader->head, *target = json_object_get(head, "target");
	const char *program = json_string_value(json_object_get(target, "program"));
	const char *function = json_string_value(json_object_get(target, "function"));

	result->target.program = program ? xstrdup(program) : NULL;
	result->target.function = function ? xstrdup(function) : NULL;
	TRY(bad_key(reader, args_from_json(&result->target.args, target), " in \"target\""));
	return bad_key(reader, args_from_json(&result->words, head) ?: form_from_json(result, head),
		       "");
}

static struct error *decode(struct reader *reader, struct result *result)
{
	const json_t *head = reader->head;

	TRY(check_identity(reader, result));
	if (result_has_function(result))
		TRY(bad_key(reader,
			    target_from_json(&result->target, json_object_get(head, "target")),
			    " in \"target\""));
	TRY(bad_key(reader,
		    schema_from_json(machine_schema, &result->machine,
				     json_object_get(head, "machine")),
		    " in \"machine\""));
	TRY(bad_key(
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

	TRY(bad_key(reader, reader->has_pages ? NULL : "pages", ""));
	TRY(bad_key(reader, schema_from_json(profile_schema, result, head), ""));
	for (int kind = 0; kind < METER_KINDS; kind++)
		TRY(bad_key(reader,
			    LIST_FROM_JSON(&result->meters[kind], meter_schemas[kind], head,
					   meter_keys[kind]),
			    ""));
	TRY(bad_key(reader, samples_from_json(&result->controls, json_object_get(head, "controls")),
		    " in \"controls\""));

	struct error *error = reader->bad_page;

	reader->bad_page = NULL;
	return error;
}

struct error *result_parse(struct result *result, const char *text, size_t bytes, const char *name)
{
	CLEANUP(reader_deinit)
	struct reader reader = { name, text, text, text + bytes, .head = json_object() };

	TRY(take_document(&reader, result));
	return decode(&reader, result);
}
