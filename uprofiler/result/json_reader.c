#include "result/json_reader.h"

#include <sys/param.h>

#include "result/read.h"
#include "util/signals.h"

/*
 * These limit the size of one Jansson tree, and so the memory that a file can take. They apply to
 * each record of the streamed list, and to all other members together.
 */
#define MAX_TREE_BYTES (256UL << 20)
#define MAX_TREE_VALUES 10000000UL
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void reader_deinit(struct reader *reader)
{
	json_decref(reader->head);
	if (reader->streamed)
		list_deinit(reader->streamed, &reader->records);
	free(reader->bad_record);
}

struct error *result_unrecognized(const char *name)
{
	return error_new(STATUS_USAGE, RESULT_FILE_HINT, "%s is not a bbprof result file", name);
}

/*
 * Returns a description of a typical hand-editing mistake at the parser's position, or NULL.
 * Jansson stops either at the mistake or one character after it.
 */
static const char *describe_mistake(const struct reader *reader)
{
	for (const char *at = reader->at; at >= reader->text && at + 1 >= reader->at; at--) {
		const char *before = at;

		while (before > reader->text && strchr(" \t\r\n", before[-1]))
			before--;
		if (*at == '#' || text_starts_with(at, "//") || text_starts_with(at, "/*"))
			return "JSON allows no comments";
		if ((*at == ']' || *at == '}') && before > reader->text && before[-1] == ',')
			return "JSON allows no comma before a closing bracket";
	}
	return NULL;
}

static struct error *bad_syntax(const struct reader *reader, const char *detail)
{
	size_t line = 1;

	if (reader->at >= reader->end)
		return error_reword(result_damaged(reader->name, ""), "%s is truncated",
				    reader->name);
	for (const char *at = reader->text; at < reader->at; at++)
		line += *at == '\n';

	AUTO_FREE char *problem =
		xasprintf("line %zu: %s", line, describe_mistake(reader) ?: detail);

	return error_hint(result_damaged(reader->name, problem),
			  "correct that line, or measure it again");
}

/* Skips white space, and then the character @wanted. Returns whether that character was there. */
static bool consume(struct reader *reader, char wanted)
{
	reader->at += strspn(reader->at, " \t\r\n");
	if (reader->at == reader->end || *reader->at != wanted)
		return false;
	reader->at++;
	return true;
}

/*
 * Returns the size of the next JSON value, without parsing it, which is far faster. The scan stops
 * after @max_bytes + 1 bytes.
 */
static struct extent scan_extent(const struct reader *reader, size_t max_bytes)
{
	size_t end = MIN((size_t)(reader->end - reader->at), max_bytes + 1);
	struct extent extent = { .values = 1 };
	bool quoted = false;

	for (long depth = 0; extent.bytes < end; extent.bytes++) {
		char next = reader->at[extent.bytes];
		bool opens = next == '[' || next == '{';

		if (next == '"')
			quoted = !quoted;
		else if (quoted)
			extent.bytes += next == '\\';
		else if (next == ']' || next == '}' ? !depth-- :
						      !depth && (next == ',' || next == ':'))
			break;
		depth += !quoted && opens;
		extent.values += !quoted && (opens || next == ',');
	}
	return extent;
}

static struct error *limit_exceeded(const struct reader *reader, size_t limit, const char *what)
{
	return error_new(
		STATUS_USAGE, RESULT_FILE_HINT,
		"%s has more than the %zu %s that a result can have, not counting its pages",
		reader->name, limit, what);
}

static struct error *explain_jansson_error(const struct reader *reader, const json_error_t *problem)
{
	/* When an allocation fails, Jansson usually sets neither the text nor the error code. */
	switch (*problem->text ? json_error_code(problem) : json_error_out_of_memory) {
	case json_error_out_of_memory:
		return error_new(STATUS_MACHINE, "read it on a machine with more memory",
				 "the memory ran out while reading %s", reader->name);
	case json_error_stack_overflow:
		return error_new(STATUS_USAGE, RESULT_FILE_HINT,
				 "%s is nested beyond the depth of 2048 that a result can have",
				 reader->name);
	case json_error_null_character:
	case json_error_null_byte_in_key:
		return bad_syntax(reader, "a string contains \\u0000");
	default:
		return bad_syntax(reader, problem->text);
	}
}

/* Removes all null members, recursively, so that later code treats them like missing keys. */
static void drop_nulls(json_t *value)
{
	const char *key;
	json_t *member;
	size_t index;
	void *next;

	json_array_foreach(value, index, member)
		drop_nulls(member);
	json_object_foreach_safe(value, next, key, member) {
		if (json_is_null(member))
			json_object_del(value, key);
		else
			drop_nulls(member);
	}
}

/* Parses the next value into *@value. Adds its size to @tree, and fails if that exceeds a limit. */
static struct error *parse_value(struct reader *reader, struct extent *tree, json_t **value)
{
	struct extent extent = scan_extent(reader, MAX_TREE_BYTES - tree->bytes);
	json_error_t problem;

	tree->bytes += extent.bytes;
	tree->values += extent.values;
	if (tree->bytes > MAX_TREE_BYTES)
		return limit_exceeded(reader, MAX_TREE_BYTES >> 20, "MiB");
	if (tree->values > MAX_TREE_VALUES)
		return limit_exceeded(reader, MAX_TREE_VALUES / 1000000, "million values");
	*value = json_loadb(reader->at, MIN((size_t)(reader->end - reader->at), extent.bytes + 1),
			    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL,
			    &problem);
	reader->at += problem.position;
	drop_nulls(*value);
	return *value ? NULL : explain_jansson_error(reader, &problem);
}

/*
 * Parses the streamed list one record at a time. An invalid record is not reported yet, because the
 * file may turn out to be of another kind.
 */
static struct error *parse_streamed_list(struct reader *reader)
{
	json_object_set_new(reader->head, reader->streamed->key, json_array());
	if (consume(reader, ']'))
		return NULL;
	do {
		json_auto_t *record = NULL;

		TRY(signals_check());
		TRY(parse_value(reader, &(struct extent){ 0 }, &record));

		char *problem = list_append_from_json(reader->streamed, &reader->records, record);

		if (reader->bad_record)
			free(problem);
		else
			reader->bad_record = problem;
	} while (consume(reader, ','));
	return consume(reader, ']') ? NULL : bad_syntax(reader, "',' or ']' expected");
}

/*
 * Returns the streamed list that has @key, or NULL. The "kind" key may come later in the file, so
 * the schemas of all kinds are searched.
 */
static const struct field *find_streamed_list(const struct reader *reader, const char *key)
{
	for (const struct result_kind *const *kind = reader->kinds; *kind; kind++) {
		const struct field *list = schema_find_list((*kind)->schema, key);

		if (list && list->is_streamed && (!reader->streamed || reader->streamed == list))
			return list;
	}
	return NULL;
}

static struct error *parse_member(struct reader *reader)
{
	json_auto_t *key = NULL;
	json_t *value = NULL;

	TRY(parse_value(reader, &reader->head_extent, &key));
	if (!json_is_string(key) || !consume(reader, ':'))
		return bad_syntax(reader, "a key and ':' expected");

	const struct field *list = find_streamed_list(reader, json_string_value(key));

	if (list && consume(reader, '[')) {
		reader->streamed = list;
		return parse_streamed_list(reader);
	}
	TRY(parse_value(reader, &reader->head_extent, &value));
	if (!json_is_null(value))
		json_object_set_new(reader->head, json_string_value(key), value);
	return NULL;
}

struct error *reader_parse(struct reader *reader)
{
	reader->head = json_object();
	if (text_starts_with(reader->at, BYTE_ORDER_MARK))
		reader->at += strlen(BYTE_ORDER_MARK);
	reader->at += strspn(reader->at, " \t\r\n");
	if (describe_mistake(reader) && strstr(reader->at, "\"bbprof\""))
		return bad_syntax(reader, "");
	if (!consume(reader, '{') || consume(reader, '}'))
		return reader->text == reader->end ? result_damaged(reader->name, "it is empty") :
						     result_unrecognized(reader->name);
	do {
		TRY(parse_member(reader));
	} while (consume(reader, ','));
	if (!consume(reader, '}'))
		return bad_syntax(reader, "',' or '}' expected");
	reader->at += strspn(reader->at, " \t\r\n");
	return reader->at == reader->end ? NULL : bad_syntax(reader, "text after the end");
}
