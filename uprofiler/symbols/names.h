/* The names that compilers give to functions, and the names that people call them by. */
#pragma once

#include <stdbool.h>

/* How well a symbol answers to a name. Higher is better. */
enum fit {
	FIT_NONE,
	FIT_UNQUALIFIED, /* without some of its namespaces, or its template arguments */
	FIT_WITHOUT_PARAMETERS,
	FIT_WHOLE, /* mangled or not; a compiler's clone has its original's name */
};

enum fit name_fit(const char *symbol, const char *wanted);
/* Whether the symbol is the unlikely part of a function, which is jumped to and never called. */
bool name_is_cold(const char *symbol);
/* Demangled, and without ABI tags or a clone's suffix. For the caller to free. */
char *name_readable(const char *symbol, bool with_parameters);
/* What is left of a readable name without its namespaces. */
const char *name_unqualified(const char *name);
/* Whether a function of this readable name allocates on behalf of its caller. */
bool name_is_wrapper(const char *name);
