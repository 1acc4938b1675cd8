/* JSON for what is printed, and never saved as a result. */
#pragma once

#include "result/schema.h"

json_t *document_new(const char *kind);
/* Adds the @count records as a list, and returns @document. */
json_t *document_add_list(json_t *document, const char *key, const struct field *schema,
			  const void *records, size_t count, size_t record_bytes);
#define DOCUMENT_ADD_LIST(document, key, schema, vec) \
	document_add_list(document, key, schema, (vec)->at, (vec)->count, sizeof(*(vec)->at))
/* Consumes @document. */
void document_print(json_t *document, FILE *file);
