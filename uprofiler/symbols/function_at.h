/* Finds the function at a code address, and a FUNCTION argument that selects it. */
#pragma once

#include "symbols/lookup.h"

/*
 * Returns the start of the function at the link-time @address, from the symbols or else the
 * unwinding tables. A function's clones and cold parts all give the same start. Returns 0 for code
 * that is not known to belong to a function, such as a PLT stub.
 */
uint64_t function_start_at(struct object *object, uint64_t address);
/* Returns false if the code at @start may be a part of another function, which jumps there. */
bool function_is_entered_by_call(const struct object *object, uint64_t start);
/*
 * Returns the plainest text for which lookup_function() finds the function at @start in
 * @objects[@index], and fills the empty @entries. With @names_library, the text always names the
 * object. Returns NULL if there is no such text. The caller frees it.
 */
char *function_argument(struct object *const *objects, size_t count, size_t index, uint64_t start,
			bool names_library, entry_list *entries);
