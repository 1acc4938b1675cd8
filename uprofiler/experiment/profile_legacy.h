/* Imports the binary profiles of the original BBProf. docs/original.md describes the format. */
#pragma once

#include "experiment/profile_result.h"

/*
 * Returns whether @data looks like such a profile. It begins with a small 32-bit count, whose upper
 * bytes are zero, and text has no zero bytes.
 */
bool legacy_is_likely(const char *data, size_t bytes);
FALLIBLE legacy_parse(struct result *head, const char *data, size_t bytes,
		      const struct result_source *source);
