/* Prints records as CSV (RFC 4180), with their JSON keys as the column headings. */
#pragma once

#include "result/result.h"

/* Prints the @list of @result, or its main list if that is NULL. */
void csv_print_result(const struct result *result, const struct field *list, FILE *file);
/* Prints the main list of @record, or the record itself if it has none. */
void csv_print_record(const struct field *schema, const void *record, FILE *file);
