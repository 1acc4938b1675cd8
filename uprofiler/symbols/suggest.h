/* Explains why a function was not found, and suggests similar names. */
#pragma once

#include "symbols/function_spec.h"

/* Returns the error, with CAUSE_ABSENT. @objects are the program and its libraries. */
NEVER_NULL FALLIBLE suggest_function(struct object *const *objects, size_t count,
				     const struct function_spec *spec);
