/*
 * Parses the FUNCTION argument, which is [LIBRARY: or FILE:]NAME[@VERSION] or [LIBRARY:]0xADDRESS,
 * and matches it against symbols.
 */
#pragma once

#include "symbols/elf_object.h"
#include "symbols/name_matching.h"

struct function_spec {
	const char *text;
	char *scope; /* or NULL */
	char *name;
	char *version; /* or NULL */
	bool is_address;
	uint64_t address;
};

void function_spec_init(struct function_spec *spec, const char *text);
void function_spec_deinit(struct function_spec *spec);

/* Whether there is no scope, or the scope names @object: as libz, libz.so.1 or a path. */
bool function_spec_covers(const struct function_spec *spec, const struct object *object);
/* Returns how well @symbol matches, or FIT_NONE if it is no function or is outside the scope. */
enum fit function_spec_fit(const struct function_spec *spec, const struct object *object,
			   const struct symbol *symbol);
