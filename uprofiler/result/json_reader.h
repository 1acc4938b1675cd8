/*
 * Parses the top-level object of a result file, one member at a time. Jansson parses each value,
 * but its tree takes many times the memory of the text. So a large list (a field with is_streamed)
 * is converted record by record, and never held as one tree.
 */
#pragma once

#include "result/result.h"

#define RESULT_FILE_HINT "name a file that bbprof wrote, such as bbprof-profile.json"

/* The size of a piece of JSON: its length, and the number of values in it. */
struct extent {
	size_t bytes, values;
};

/* The caller sets the members up to @end. */
struct reader {
	const struct result_kind *const *kinds; /* acceptable kinds, NULL-terminated */
	const char *name; /* the file's name, for messages */
	const char *text, *at, *end; /* start of the text, current position, and end */

	json_t *head; /* all top-level members, with the streamed list left empty */
	struct extent head_extent;
	const struct field *streamed; /* the streamed list's field, or NULL if none was found */
	struct record_list records; /* the streamed list's records */
	char *bad_record; /* what is wrong with the first invalid record, or NULL */
};

FALLIBLE reader_parse(struct reader *reader);
void reader_deinit(struct reader *reader);
/* Returns the error for a file that is not a bbprof result. */
NEVER_NULL FALLIBLE result_unrecognized(const char *name);
