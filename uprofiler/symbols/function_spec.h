/*
 * Parses the FUNCTION argument, which is [LIBRARY: or FILE:]NAME[@VERSION] or [LIBRARY:]0xADDRESS,
 * and matches it against symbols.
 */
#pragma once

#include "symbols/names.h"
#include "symbols/object.h"

struct request {
	const char *text;
	char *scope; /* or NULL */
	char *name;
	char *version; /* or NULL */
	bool is_address;
	uint64_t address;
};

void request_init(struct request *request, const char *text);
void request_deinit(struct request *request);

/* Whether there is no scope, or the scope names @object: as libz, libz.so.1 or a path. */
bool request_covers(const struct request *request, const struct object *object);
/* Returns how well @symbol matches, or FIT_NONE if it is no function or is outside the scope. */
enum fit request_fit(const struct request *request, const struct object *object,
		     const struct symbol *symbol);
