#include "output/document.h"

#include "result/result.h"

json_t *document_new(const char *kind)
{
	return json_pack("{ss si ss}", "format", "bbprof", "version", RESULT_VERSION, "kind", kind);
}

json_t *document_add_list(json_t *document, const char *key, const struct field *schema,
			  const void *records, size_t count, size_t record_bytes)
{
	json_object_set_new(document, key,
			    schema_list_to_json(schema, records, count, record_bytes));
	return document;
}

void document_print(json_t *document, FILE *file)
{
	json_dumpf(document, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	fputc('\n', file);
	json_decref(document);
}
