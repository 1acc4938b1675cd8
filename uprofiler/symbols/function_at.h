/* Finds the function at a code address, and a FUNCTION argument that selects it. */
#pragma once

#include "symbols/lookup.h"

/* Both addresses are link-time addresses. */
struct function_place {
	uint64_t start; /* the same for a function's clones and cold parts, or 0 if it is unknown */
	uint64_t entry; /* where a call enters this clone, or 0 if that is not certain */
};

/*
 * Finds the function at the link-time @address, from the symbols or else the unwinding tables. A
 * PLT stub belongs to none.
 */
struct function_place function_place_at(struct object *object, uint64_t address);
/*
 * Returns the plainest text for which lookup_function() finds the function at @start in
 * @objects[@index], or NULL. With @names_library, the text always names the object. The caller
 * frees it.
 */
char *function_argument(struct object *const *objects, size_t count, size_t index, uint64_t start,
			bool names_library);
