/* Finding the user's function among a program and its libraries. */
#pragma once

#include "symbols/object.h"

/*
 * Searches @objects, the program first, in the loader's order. A library's private function is
 * taken only if no object exports the name. @index says where @symbol was found.
 */
FALLIBLE lookup_function(struct object *const *objects, size_t count, const char *name,
			 size_t *index, const struct symbol **symbol);
bool lookup_defines(const struct object *object, const char *name);
