/* Finding the user's function among a program and its libraries. */
#pragma once

#include "symbols/elf_object.h"
#include "symbols/name_matching.h"

typedef VEC(uint64_t) entry_list;

/* The function that was found. It must be zeroed before the lookup. */
struct symbol_match {
	size_t index; /* the index of the object that has the function */
	/* Link-time entry addresses of the function and the compiler's clones. */
	entry_list entries;
	bool indirect; /* the entry is that of an IFUNC resolver, which returns the function */
};

/*
 * Searches @objects, the program first, in the loader's order. A library's private function is
 * taken only if no object exports the name. Fails with CAUSE_ABSENT if none has it.
 */
FALLIBLE lookup_function(struct object *const *objects, size_t count, const char *text,
			 struct symbol_match *match);
/* Returns how well the FUNCTION argument @text fits a function that @object exports. */
enum fit lookup_exported_fit(const struct object *object, const char *text);
