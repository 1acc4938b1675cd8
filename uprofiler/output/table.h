/* Results for people to read. Names from the target are escaped, so they stay text. */
#pragma once

#include "result/result.h"

struct table_style {
	bool color;
	bool unicode;
	size_t rows; /* of pages; 0 for as many as are worth reading */
};

void table_print(const struct result *result, const struct table_style *style, FILE *file);
