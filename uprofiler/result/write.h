/* Writes results, and other records, as JSON. */
#pragma once

#include "result/result.h"

/* Writes @result as JSON. Lists are converted one record at a time, to need little memory. */
void result_write(const struct result *result, FILE *file);
/* Replaces the file @path with @result. With @keep_old, the previous file is kept as PATH.old. */
FALLIBLE result_save(const struct result *result, const char *path, bool keep_old);
/* Writes a @record that is only printed and never read back. @kind is the value of "kind". */
void record_write(const char *kind, const struct field *schema, const void *record, FILE *file);
