/*
 * Imports the binary profiles of the original BBProf. All their numbers are little-endian.
 *
 *   mappings  a 32-bit count, and 24 bytes for each mapping, which bbprof skips
 *   header    32 bits each: the number of blocks, the number of samples, and in later files the
 *             heap's padding, which makes the file's length a multiple of eight
 *   block     32 bits each: the mapping's index, and the number of pages that follow
 *   page      a 32-bit index, 4 unused bytes, the minimum and the maximum cycles in 64 bits each,
 *             and their mean as a double
 */
#pragma once

#include "experiment/profile_result.h"

/*
 * Returns whether @data looks like such a profile. It begins with a small 32-bit count, whose upper
 * bytes are zero, and text has no zero bytes.
 */
bool legacy_is_likely(const char *data, size_t bytes);
FALLIBLE legacy_parse(struct result *head, const char *data, size_t bytes,
		      const struct result_source *source);
