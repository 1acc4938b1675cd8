/* Finding the user's function among a program and its libraries. */
#pragma once

#include "symbols/object.h"

typedef VEC(uint64_t) entry_list;

/* All zeroes is nothing. */
struct symbol_match {
	size_t index; /* of the object */
	entry_list entries; /* as linked: the function's own, and those of the compiler's clones */
	bool indirect; /* the entry is that of a resolver, which returns the function */
};

/*
 * Searches @objects, the program first, in the loader's order. A library's private function is
 * taken only if no object exports the name. Fails with CAUSE_ABSENT if none has it.
 */
FALLIBLE lookup_function(struct object *const *objects, size_t count, const char *text,
			 struct symbol_match *finding);
