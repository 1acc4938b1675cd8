/* Stands in for demangle.c in a build without libiberty. */
#include "symbols/demangle.h"
#include "util/alloc.h"

const bool demangle_is_built;

char *demangle(UNUSED const char *symbol, UNUSED bool with_parameters)
{
	return NULL;
}
