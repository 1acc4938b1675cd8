/* What to tell a user whose function is nowhere. */
#pragma once

#include "symbols/request.h"

/* With CAUSE_ABSENT. @objects are the program and its libraries. */
NEVER_NULL FALLIBLE suggest_function(struct object *const *objects, size_t count,
				     const struct request *request);
