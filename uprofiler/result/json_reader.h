/*
 * Parses the top level of a result file, one member at a time. Jansson parses every value, but a
 * tree takes many times the size of its text, so it never sees a streamed list as a whole.
 */
#pragma once

#include "result/result.h"

#define RESULT_FOREIGN_HINT "name a file that bbprof wrote, such as bbprof-profile.json"

struct extent {
	size_t bytes, values;
};

/* The caller sets the members up to @end. */
struct reader {
	const struct result_kind *const *kinds; /* whose streamed lists are expected */
	const char *name;
	const char *text, *at, *end;

	json_t *head; /* every member, with an empty list in place of the streamed one */
	struct extent head_extent;
	const struct field *streamed; /* or NULL */
	struct record_list records; /* of that list */
	char *bad_record; /* the problem of the first invalid one, or NULL */
};

FALLIBLE reader_parse(struct reader *reader);
void reader_deinit(struct reader *reader);
NEVER_NULL FALLIBLE result_foreign(const char *name);
