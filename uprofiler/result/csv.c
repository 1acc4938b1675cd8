#include "result/csv.h"

/*
 * Prints one text cell, quoted if needed. A leading ' keeps a spreadsheet from running it as a
 * formula.
 */
static void print_text(const char *text, FILE *file)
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

/*
 * Adds the scalar fields of @record to @row, or nulls if @record is NULL. The list's @first record
 * decides which optional columns exist.
 */
static void add_columns(const struct field *schema, const void *record, const void *first,
			json_t *row)
{
	for (; schema->key; schema++) {
		if (field_is_scalar(schema) &&
		    (!schema->omitted_unless || (first && schema->omitted_unless(first))))
			json_object_set_new(row, schema->key,
					    record ? field_scalar_to_json(schema, record) :
						     json_null());
	}
}

static void print_line(json_t *row, bool headings, FILE *file)
{
	const char *key, *separator = "";
	json_t *value;

	json_object_foreach(row, key, value) {
		fputs(separator, file);
		separator = ",";
		if (headings || json_is_string(value))
			print_text(headings ? key : json_string_value(value), file);
		else if (!json_is_null(value))
			json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
	}
	fputc('\n', file);
}

/* Prints a heading line and a line for each record. @result is the records' owner, or NULL. */
static void print_list(const struct field *list, const struct record_list *records,
		       const struct result *result, FILE *file)
{
	for (size_t line = 0; line <= records->count; line++) {
		const void *record = line ? records->at + (line - 1) * list->record_bytes : NULL;
		json_auto_t *row = json_object();

		add_columns(list->schema, record, records->count ? records->at : NULL, row);
		if (result && result->kind->add_csv_columns)
			result->kind->add_csv_columns(result, record, row);
		print_line(row, !line, file);
	}
}

void csv_print_result(const struct result *result, const struct field *list, FILE *file)
{
	list = list ?: schema_main_list(result->kind->schema, result);
	print_list(list, field_member(list, result), list->is_main ? result : NULL, file);
}

void csv_print_record(const struct field *schema, const void *record, FILE *file)
{
	const struct field *list = schema_main_list(schema, record);

	if (list)
		print_list(list, field_member(list, record), NULL, file);
	else
		print_list(&(struct field){ .schema = schema },
			   &(struct record_list){ (char *)record, .count = 1 }, NULL, file);
}
