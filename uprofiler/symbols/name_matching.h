/* Matches the symbols that compilers give to functions with the names that users type. */
#pragma once

#include <stdbool.h>

/* How well a symbol matches a name. Higher is better. */
enum fit {
	FIT_NONE,
	FIT_WITHOUT_CONST, /* the name lacks the qualifiers that follow a method's parameters */
	FIT_UNQUALIFIED, /* the name lacks some namespaces, or the template arguments */
	FIT_WITHOUT_PARAMETERS,
	/* The whole name, mangled or not; a compiler's clone matches its original's name. */
	FIT_WHOLE,
};

enum fit name_fit(const char *symbol, const char *wanted);
/* Whether the symbol is the unlikely part of a function, which is jumped to and never called. */
bool name_is_cold(const char *symbol);
/* Whether two different symbols of one readable name cannot come from a single function. */
bool name_is_namesake(const char *a, const char *b);
/* Whether @symbol is a closure of the Rust function @name, as the body of an async fn is. */
bool name_is_closure_of(const char *symbol, const char *name);
/* Returns the demangled name without ABI tags or a clone's suffix, for the caller to free. */
char *name_readable(const char *symbol, bool with_parameters);
/* Like name_readable() with parameters, but also without the number that marks a namesake. */
char *name_of_function(const char *symbol);
/* Returns the part of a readable name that follows its namespaces. */
const char *name_unqualified(const char *name);
/* Whether a function of this readable name allocates on behalf of its caller. */
bool name_is_wrapper(const char *name);
