#include "result/csv.h"

#include <math.h>

#include "output/columns.h"
#include "result/form.h"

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
		fprintf(file, "%s%s", schema->key, schema[1].key ? "," : "");
}

static void print_record(const struct field *schema, const void *record, FILE *file)
{
	for (; schema->key; schema++) {
		json_auto_t *value = field_to_json(schema, record);

		if (json_is_string(value))
			csv_print_text(json_string_value(value), file);
		else if (!json_is_null(value))
			json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
		fputs(schema[1].key ? "," : "", file);
	}
}

void csv_print_list(const struct field *schema, const void *records, size_t count,
		    size_t record_bytes, FILE *file)
{
	print_keys(schema, file);
	for (size_t i = 0; i < count; i++) {
		fputc('\n', file);
		print_record(schema, (const char *)records + i * record_bytes, file);
	}
	fputc('\n', file);
}

/* A meter's columns are called NAME:KEY, for each key of its effects but the name. */
static void print_pages(const struct result *profile, FILE *file)
{
	column_list columns AUTO_VEC = columns_of(profile);

	print_keys(page_schema, file);
	if (result_is_legacy(profile)) {
		fputc(',', file);
		print_keys(cycles_schema, file);
	}
	vec_each(column, &columns) {
		for (const struct field *field = effect_schemas[column->kind] + 1; field->key;
		     field++) {
			AUTO_FREE char *key = xasprintf("%s:%s", column->meter->name, field->key);

			fputc(',', file);
			csv_print_text(key, file);
		}
	}
	vec_each(page, &profile->pages) {
		fputc('\n', file);
		print_record(page_schema, page, file);
		if (result_is_legacy(profile)) {
			fputc(',', file);
			print_record(cycles_schema, page, file);
		}
		vec_each(column, &columns) {
			fputc(',', file);
			print_record(effect_schemas[column->kind] + 1,
				     column_effect(column, page) ?:
					     &(struct effect_record){ .change = { NAN, NAN, NAN } },
				     file);
		}
	}
	fputc('\n', file);
}

/* An event's column is called NAME:per_line, and is that of the first core. */
static void print_bench(const struct bench_result *bench, FILE *file)
{
	const struct bench_record *first = bench->points.at;
	size_t events = 0;

	print_keys(bench_point_schema, file);
	for (;
	     events < first->events.count && first->events.at[events].cpu == first->events.at->cpu;
	     events++) {
		AUTO_FREE char *key = xasprintf("%s:per_line", first->events.at[events].name);

		fputc(',', file);
		csv_print_text(key, file);
	}
	vec_each(point, &bench->points) {
		fputc('\n', file);
		print_record(bench_point_schema, point, file);
		for (size_t i = 0; i < events; i++) {
			fputc(',', file);
			if (i < point->events.count && isfinite(point->events.at[i].per_line))
				fprintf(file, "%g", point->events.at[i].per_line);
		}
	}
	fputc('\n', file);
}

static void print_form(const struct result *result, FILE *file)
{
	const struct list_form *list = form_main_list(result);
	const struct any_list *records = form_list(list, result);

	csv_print_list(list->schema, records->at, records->count, list->record_bytes, file);
}

void csv_print(const struct result *result, enum breakdown by, FILE *file)
{
	if (form_of(result))
		print_form(result, file);
	else if (result->kind == RESULT_PROFILE)
		print_pages(result, file);
	else if (result->kind == RESULT_RANK)
		CSV_PRINT_LIST(point_schema, &result->points, file);
	else if (result->kind == RESULT_MEMBENCH)
		print_bench(&result->bench, file);
	else if (result->kind == RESULT_ROI)
		CSV_PRINT_LIST(traffic_schemas[by], &result->traffic.lists[by], file);
	else
		CSV_PRINT_LIST(scenario_schema, &result->scenarios, file);
}
