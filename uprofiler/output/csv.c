#include "output/csv.h"

#include "util/text.h"

void csv_print_text(const char *text, FILE *file)
{
	AUTO_FREE char *printable = text_printable(text);
	const char *quote = strpbrk(printable, ",;\"") ? "\"" : "";
	char first = printable[strspn(printable, " ")];

	fprintf(file, "%s%s", quote, first && strchr("=+-@", first) ? "'" : "");
	for (const char *at = printable; *at; at++) {
		if (*at == '"')
			fputc('"', file);
		fputc(*at, file);
	}
	fputs(quote, file);
}

static void print_keys(const struct field *schema, FILE *file)
{
	for (; schema->key; schema++)
		fprintf(file, "%s%c", schema->key, schema[1].key ? ',' : '\n');
}

static void print_record(const struct field *schema, const void *record, FILE *file)
{
	for (; schema->key; schema++) {
		json_auto_t *value = field_to_json(schema, record);

		if (json_is_string(value))
			csv_print_text(json_string_value(value), file);
		else if (!json_is_null(value))
			json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
		fputc(schema[1].key ? ',' : '\n', file);
	}
}

void csv_print_list(const struct field *schema, const void *records, size_t count,
		    size_t record_bytes, FILE *file)
{
	print_keys(schema, file);
	for (size_t i = 0; i < count; i++)
		print_record(schema, (const char *)records + i * record_bytes, file);
}

void csv_print(const struct result *result, FILE *file)
{
	if (result->kind == RESULT_PROFILE)
		CSV_PRINT_LIST(page_schema, &result->pages, file);
	else if (result->kind == RESULT_RANK)
		CSV_PRINT_LIST(point_schema, &result->points, file);
	else
		CSV_PRINT_LIST(scenario_schema, &result->scenarios, file);
}
