#include "result/read.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "result/json_reader.h"
#include "util/file.h"
#include "util/signals.h"

#define MAX_FILE_BYTES (2UL << 30)

struct error *result_damaged(const char *path, const char *problem)
{
	AUTO_FREE char *old = xasprintf("%s.old", path);
	struct error *error =
		error_new(STATUS_USAGE, "measure it again", "%s is damaged: %s", path, problem);

	return access(old, R_OK) ? error :
				   error_hint(error, "measure it again, or use the older %s", old);
}

static struct error *invalid_key(const char *path, const char *key)
{
	AUTO_FREE char *problem = xasprintf("\"%s\" is missing or invalid", key);

	return result_damaged(path, problem);
}

static struct result *result_new(const struct result_kind *kind)
{
	struct result *result = xcalloc(1, kind->bytes);

	result->kind = kind;
	return result;
}

/* Checks the keys that every result has: format, version, kind and complete. */
static struct error *check_format(const struct reader *reader)
{
	const char *format = json_string_value(json_object_get(reader->head, "format"));
	double version = json_number_value(json_object_get(reader->head, "version"));
	const json_t *complete = json_object_get(reader->head, "complete");

	if (!format || strcmp(format, "bbprof") != 0)
		return result_unrecognized(reader->name);
	if (version > RESULT_VERSION)
		return error_new(STATUS_USAGE, "read it with a newer bbprof",
				 "%s has format version %g, and this bbprof reads up to %d",
				 reader->name, version, RESULT_VERSION);
	if (!json_is_string(json_object_get(reader->head, "kind")))
		return invalid_key(reader->name, "kind");
	if (version < 1)
		return invalid_key(reader->name, "version");
	return complete && !json_is_boolean(complete) ? invalid_key(reader->name, "complete") :
							NULL;
}

static struct error *unexpected_kind(const struct reader *reader, const char *name)
{
	/* Every saved result has both keys. Printed JSON, such as that of diff, has neither. */
	if (!json_object_get(reader->head, "complete") && !json_object_get(reader->head, "machine"))
		return error_new(STATUS_USAGE, RESULT_FILE_HINT,
				 "%s is printed output of the kind \"%s\", not a saved result",
				 reader->name, name);
	if (!reader->kinds[1])
		return result_wrong_kind(reader->name, name, reader->kinds[0]);
	return error_new(STATUS_USAGE, "read it with a newer bbprof",
			 "%s holds a result of the unknown kind \"%s\"", reader->name, name);
}

/* Fills in @result from the parsed JSON, and moves the streamed records into it. */
static struct error *decode(struct reader *reader, struct result *result)
{
	const struct field *schema = result->kind->schema;
	AUTO_FREE char *problem = schema_from_json(schema, result, reader->head);

	result->complete = !json_is_false(json_object_get(reader->head, "complete"));
	if (problem)
		return result_damaged(reader->name, problem);
	if (reader->streamed &&
	    reader->streamed == schema_find_list(schema, reader->streamed->key)) {
		struct record_list *records = field_member(reader->streamed, result);

		list_deinit(reader->streamed, records);
		*records = reader->records;
		reader->streamed = NULL;
		if (reader->bad_record)
			return result_damaged(reader->name, reader->bad_record);
	}

	const struct field *list = schema_main_list(schema, result);

	if (!((struct record_list *)field_member(list, result))->count &&
	    !result->kind->may_be_empty)
		return invalid_key(reader->name, list->key);
	return NULL;
}

struct error *result_parse(const struct result_kind *const *kinds,
			   const struct result_source *source, const char *text, size_t bytes,
			   struct result **result)
{
	CLEANUP(reader_deinit)
	struct reader reader = { kinds, source->path, text, text, .end = text + bytes };

	if (text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff"))
		return error_new(STATUS_USAGE,
				 "save it as UTF-8, or convert it with \"iconv -f UTF-16\"",
				 "%s is in UTF-16, and a result is in UTF-8", source->path);
	for (const struct result_kind *const *kind = kinds; *kind; kind++) {
		if ((*kind)->can_import && (*kind)->can_import(text, bytes))
			return (*kind)->import(*result = result_new(*kind), text, bytes, source);
	}
	TRY(reader_parse(&reader));
	TRY(check_format(&reader));

	const char *name = json_string_value(json_object_get(reader.head, "kind"));

	while (*kinds && strcasecmp((*kinds)->name, name) != 0)
		kinds++;
	if (!*kinds)
		return unexpected_kind(&reader, name);
	*result = result_new(*kinds);
	TRY(decode(&reader, *result));
	return (*kinds)->after_read ? (*kinds)->after_read(*result, source) : NULL;
}

struct error *result_load_any(const struct result_kind *const *kinds,
			      const struct result_source *source, struct result **result)
{
	const char *path = source->path;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat info = { 0 };
	size_t bytes;

	if (fd >= 0 && !fstat(fd, &info) && (S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode)))
		return result_unrecognized(path);

	bool too_large = (size_t)info.st_size > MAX_FILE_BYTES;
	AUTO_FREE char *text = fd < 0 || too_large || !file_await_input(fd) ?
				       NULL :
				       file_read_fd(fd, MAX_FILE_BYTES, &bytes);

	if (!text && (too_large || errno == EFBIG))
		return error_new(STATUS_USAGE, RESULT_FILE_HINT,
				 "%s is larger than the %lu GiB that a result can be", path,
				 MAX_FILE_BYTES >> 30);
	if (!text)
		return signals_check() ?:
			       error_errno(STATUS_USAGE, RESULT_FILE_HINT, "cannot read %s", path);
	return result_parse(kinds, source, text, bytes, result);
}

struct error *result_load(struct result *result, const struct result_source *source)
{
	const struct result_kind *kinds[] = { result->kind, NULL };
	struct result *loaded = NULL;
	struct error *error = result_load_any(kinds, source, &loaded);

	if (loaded)
		memcpy(result, loaded, kinds[0]->bytes);
	free(loaded);
	return error;
}
