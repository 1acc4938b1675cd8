/* Between the two halves of reading a result: its text, and what its values mean. */
#pragma once

#include "result/result.h"

struct extent {
	size_t bytes, values;
};

struct reader {
	const char *name;
	const char *text, *at, *end;
	json_t *head; /* every member but the pages */
	struct extent head_extent;
	bool has_pages;
	/* Reported last, because in a newer version's file that is not the problem. */
	struct error *bad_page;
};

/* NULL if @key is. */
FALLIBLE reader_bad_key(const struct reader *reader, const char *key, const char *place);

/* Returns the first key that is wrong or missing, or NULL. */
const char *decode_page(struct page_record *page, const json_t *object);
/* All but the pages. */
FALLIBLE decode_head(struct reader *reader, struct result *result);
