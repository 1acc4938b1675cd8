/* From the symbols of C++ and Rust to the names in the source. */
#pragma once

#include <stdbool.h>

/* False in a build without libiberty, which leaves every symbol as it is. */
extern const bool demangle_is_built;

/* For the caller to free. NULL if @symbol is not mangled. */
char *demangle(const char *symbol, bool with_parameters);
