#include "symbols/demangle.h"

#include <libiberty/demangle.h>

const bool demangle_is_built = true;

char *demangle(const char *symbol, bool with_parameters)
{
	return cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI |
					      (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0));
}
