/* Stands in for encoding.c. */
#include "tracee/encoding.h"

const bool encoding_is_built;

struct error *encoding_find(const char *name, UNUSED struct encoding *encoding)
{
	return error_new(STATUS_MACHINE, "install libpfm4-dev, and build bbprof again",
			 "cannot count \"%s\": this bbprof was built without libpfm4", name);
}
