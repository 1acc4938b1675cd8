/* A result's records as CSV (RFC 4180), under the keys that they have in JSON. */
#pragma once

#include "result/result.h"

void csv_print(const struct result *result, FILE *file);
/* One cell, which a spreadsheet will not take for a formula. */
void csv_print_text(const char *text, FILE *file);
