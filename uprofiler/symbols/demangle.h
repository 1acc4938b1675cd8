/* Demangles C++ and Rust symbols. */
#pragma once

#include <stdbool.h>

/* False in a build without libiberty, which leaves every symbol as it is. */
extern const bool demangle_is_built;

/* Returns the demangled name, for the caller to free, or NULL if @symbol is not mangled. */
char *demangle(const char *symbol, bool with_parameters);
