/* Results for people to read. Names from the target are escaped, so they stay text. */
#pragma once

#include "commands/results/profile_diff.h"

struct table_style {
	bool color;
	bool unicode;
	size_t rows; /* of pages; 0 for as many as are worth reading */
	enum breakdown breakdown; /* of regions */
};

void table_print(const struct result *result, const struct table_style *style, FILE *file);
void table_print_totals(const struct result *profile, enum grouping grouping,
			const struct table_style *style, FILE *file);
void table_print_diff(const struct result profiles[2], const struct diff *diff,
		      const struct table_style *style, FILE *file);
/* With a number of rows, only that many of the longest. */
void table_print_calls(const char *function, const call_record_list *calls,
		       const struct table_style *style, FILE *file);
/* Only the sentences, in plain lines: what was found, and then what was measured. */
void table_print_conclusion(const struct result *result, FILE *file);
