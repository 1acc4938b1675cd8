/* Reads a result. Jansson parses every value, but never sees all the pages as one tree. */
#include <sys/param.h>

#include "result/reader.h"
#include "util/text.h"

/* What Jansson sees at once takes many times its size: a page, or all but the pages. */
#define MOST_TREE_BYTES (256UL << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void reader_deinit(struct reader *reader)
{
	json_decref(reader->head);
	error_free(reader->bad_page);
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

struct error *reader_bad_key(const struct reader *reader, const char *key, const char *place)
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

static struct error *take_pages(struct reader *reader, struct result *result)
{
	reader->has_pages = true;
	if (take(reader, ']'))
		return NULL;
	do {
		json_auto_t *record = NULL;
		struct page_record page = { 0 };

		TRY(take_value(reader, &record));

		const char *wrong = decode_page(&page, record);

		vec_append(&result->pages, page);
		if (wrong && !reader->bad_page) {
			AUTO_FREE char *place = xasprintf(" in page %zu", result->pages.count);

			reader->bad_page = reader_bad_key(reader, wrong, place);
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

struct error *result_parse(struct result *result, const char *text, size_t bytes, const char *name)
{
	CLEANUP(reader_deinit)
	struct reader reader = { name, text, text, text + bytes, .head = json_object() };

	TRY(take_document(&reader, result));
	return decode_head(&reader, result);
}
