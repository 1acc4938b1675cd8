#include "result/write.h"

#include "util/file.h"

#define PRECISION JSON_REAL_PRECISION(6)

static void write_list(const struct field *list, const struct record_list *records, FILE *file)
{
	fprintf(file, ",\n  \"%s\": [", list->key);
	for (size_t i = 0; i < records->count; i++) {
		json_auto_t *record =
			list_record_to_json(list, records->at + i * list->record_bytes);

		fputs(i ? ",\n    " : "\n    ", file);
		json_dumpf(record, file, PRECISION);
	}
	fputs(records->count ? "\n  ]" : "]", file);
}

static void write_field(const struct field *field, const struct result *result, FILE *file)
{
	json_auto_t *members = json_object();
	const char *key;
	json_t *value;

	field_to_json(field, result, members);
	json_object_foreach(members, key, value) {
		fprintf(file, ",\n  \"%s\": ", key);
		json_dumpf(value, file, JSON_ENCODE_ANY | PRECISION);
	}
}

void result_write(const struct result *result, FILE *file)
{
	fprintf(file,
		"{\n  \"format\": \"bbprof\", \"version\": %d, \"kind\": \"%s\", \"complete\": %s",
		RESULT_VERSION, result->kind->name, result->complete ? "true" : "false");
	for (const struct field *field = result->kind->schema; field->key; field++) {
		if (field->type == FIELD_LIST && !field->on_one_line)
			write_list(field, field_member(field, result), file);
		else
			write_field(field, result, file);
	}
	fputs("\n}\n", file);
}

struct error *result_save(const struct result *result, const char *path, bool keep_old)
{
	CLEANUP(replacement_deinit) struct replacement file = { 0 };

	TRY(replacement_init(&file, path));
	result_write(result, file.stream);
	return replacement_commit(&file, keep_old);
}

void record_write(const char *kind, const struct field *schema, const void *record, FILE *file)
{
	json_auto_t *object = json_pack("{ss si ss}", "format", "bbprof", "version", RESULT_VERSION,
					"kind", kind);

	json_dumpf(schema_to_json(schema, record, object), file, JSON_INDENT(2) | PRECISION);
	fputc('\n', file);
}
