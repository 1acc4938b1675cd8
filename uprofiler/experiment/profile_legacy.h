/* The binary profiles of the original BBProf. docs/original.md has the layout. */
#pragma once

#include "result/result.h"

/* Such a file begins with a small number, and no text does. */
bool legacy_is_likely(const char *data, size_t bytes);
/* The file does not say whether it was measured in @drop mode. */
FALLIBLE legacy_parse(struct result *result, const char *data, size_t bytes, const char *name,
		      bool drop);
