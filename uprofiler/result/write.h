/* Writes results, and other records, as JSON. */
#pragma once

#include "result/result.h"

/* Writes one record of a list at a time, so a large result needs little memory. */
void result_write(const struct result *result, FILE *file);
/* With @keep_old, the file that is replaced stays as PATH.old. */
FALLIBLE result_save(const struct result *result, const char *path, bool keep_old);
/* Writes a @record that is only printed and never read back, under the name of its @kind. */
void record_write(const char *kind, const struct field *schema, const void *record, FILE *file);
