#include "result/json_reader.h"

#include <sys/param.h>

#include "result/read.h"
#include "util/signals.h"

/* The limits for one tree: a streamed record, or all other members together. */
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

struct error *result_foreign(const char *name)
{
	return error_new(STATUS_USAGE, RESULT_FOREIGN_HINT, "%s is not a bbprof result file", name);
}

/* What people add to a file by hand. The parser has stopped at it, or one character later. */
static const char *name_mistake(const struct reader *reader)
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

	AUTO_FREE char *problem = xasprintf("line %zu: %s", line, name_mistake(reader) ?: detail);

	return error_hint(result_damaged(reader->name, problem),
			  "correct that line, or measure it again");
}

static bool take(struct reader *reader, char wanted)
{
	reader->at += strspn(reader->at, " \t\r\n");
	if (reader->at == reader->end || *reader->at != wanted)
		return false;
	reader->at++;
	return true;
}

/* Of the next value, or of its first @max_bytes and one more. This is far faster than parsing. */
static struct extent measure(const struct reader *reader, size_t max_bytes)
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

static struct error *past_limit(const struct reader *reader, size_t limit, const char *what)
{
	return error_new(STATUS_USAGE, RESULT_FOREIGN_HINT,
			 "%s has more than the %zu %s that a result can have beside its pages",
			 reader->name, limit, what);
}

static struct error *explain(const struct reader *reader, const json_error_t *problem)
{
	/* Most of Jansson's failed allocations leave no text, and then no code. */
	switch (*problem->text ? json_error_code(problem) : json_error_out_of_memory) {
	case json_error_out_of_memory:
		return error_new(STATUS_MACHINE, "read it where there is more memory",
				 "the memory ran out while reading %s", reader->name);
	case json_error_stack_overflow:
		return error_new(STATUS_USAGE, RESULT_FOREIGN_HINT,
				 "%s is nested beyond the depth of 2048 that a result can have",
				 reader->name);
	case json_error_null_character:
	case json_error_null_byte_in_key:
		return bad_syntax(reader, "a text holds \\u0000");
	default:
		return bad_syntax(reader, problem->text);
	}
}

/* So that a key that is null is the same as none, to all that follows. */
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

/* Adds its extent to @tree. */
static struct error *take_value(struct reader *reader, struct extent *tree, json_t **value)
{
	struct extent extent = measure(reader, MAX_TREE_BYTES - tree->bytes);
	json_error_t problem;

	tree->bytes += extent.bytes;
	tree->values += extent.values;
	if (tree->bytes > MAX_TREE_BYTES)
		return past_limit(reader, MAX_TREE_BYTES >> 20, "MiB");
	if (tree->values > MAX_TREE_VALUES)
		return past_limit(reader, MAX_TREE_VALUES / 1000000, "million values");
	*value = json_loadb(reader->at, MIN((size_t)(reader->end - reader->at), extent.bytes + 1),
			    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL,
			    &problem);
	reader->at += problem.position;
	drop_nulls(*value);
	return *value ? NULL : explain(reader, &problem);
}

static struct error *take_streamed_list(struct reader *reader)
{
	json_object_set_new(reader->head, reader->streamed->key, json_array());
	if (take(reader, ']'))
		return NULL;
	do {
		json_auto_t *record = NULL;

		TRY(signals_check());
		TRY(take_value(reader, &(struct extent){ 0 }, &record));

		char *problem = list_append_from_json(reader->streamed, &reader->records, record);

		if (reader->bad_record)
			free(problem);
		else
			reader->bad_record = problem;
	} while (take(reader, ','));
	return take(reader, ']') ? NULL : bad_syntax(reader, "',' or ']' expected");
}

/* The file's kind may come after this list, so the schemas of all kinds are searched. */
static const struct field *find_streamed_list(const struct reader *reader, const char *key)
{
	for (const struct result_kind *const *kind = reader->kinds; *kind; kind++) {
		const struct field *list = schema_find_list((*kind)->schema, key);

		if (list && list->is_streamed && (!reader->streamed || reader->streamed == list))
			return list;
	}
	return NULL;
}

static struct error *take_member(struct reader *reader)
{
	json_auto_t *key = NULL;
	json_t *value = NULL;

	TRY(take_value(reader, &reader->head_extent, &key));
	if (!json_is_string(key) || !take(reader, ':'))
		return bad_syntax(reader, "a key and ':' expected");

	const struct field *list = find_streamed_list(reader, json_string_value(key));

	if (list && take(reader, '[')) {
		reader->streamed = list;
		return take_streamed_list(reader);
	}
	TRY(take_value(reader, &reader->head_extent, &value));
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
	if (name_mistake(reader) && strstr(reader->at, "\"bbprof\""))
		return bad_syntax(reader, "");
	if (!take(reader, '{') || take(reader, '}'))
		return reader->text == reader->end ? result_damaged(reader->name, "it is empty") :
						     result_foreign(reader->name);
	do {
		TRY(take_member(reader));
	} while (take(reader, ','));
	if (!take(reader, '}'))
		return bad_syntax(reader, "',' or '}' expected");
	reader->at += strspn(reader->at, " \t\r\n");
	return reader->at == reader->end ? NULL : bad_syntax(reader, "text after the end");
}
