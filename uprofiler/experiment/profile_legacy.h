/* The binary profiles of the original BBProf. docs/original.md has the layout. */
#pragma once

#include "experiment/profile_result.h"

/* Such a file begins with a small number, and no text does. */
bool legacy_is_likely(const char *data, size_t bytes);
FALLIBLE legacy_parse(struct result *head, const char *data, size_t bytes,
		      const struct result_source *source);
