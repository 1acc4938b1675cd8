/* The columns that a profile's events and phases add to its table of pages. */
#pragma once

#include "result/result.h"

struct column {
	enum meter kind;
	const struct meter_record *meter;
};

typedef VEC(struct column) column_list;

/* Without those that never occurred. For the caller to free. */
column_list columns_of(const struct result *profile);
/* NULL if the page has none. */
const struct effect_record *column_effect(const struct column *column,
					  const struct page_record *page);
/* That effect as a count or in percent, or nothing. */
struct label column_text(const struct column *column, const struct page_record *page);
