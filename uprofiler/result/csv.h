/* A result's records as CSV (RFC 4180), under the keys that they have in JSON. */
#pragma once

#include "result/result.h"
#include "result/schema.h"

/* Only the traffic of regions has a choice of lists. */
void csv_print(const struct result *result, enum breakdown by, FILE *file);
/* One cell, which a spreadsheet will not take for a formula. */
void csv_print_text(const char *text, FILE *file);
/* The keys, and then a line for each record. */
void csv_print_list(const struct field *schema, const void *records, size_t count,
		    size_t record_bytes, FILE *file);
#define CSV_PRINT_LIST(schema, vec, file) \
	csv_print_list(schema, (vec)->at, (vec)->count, sizeof(*(vec)->at), file)
