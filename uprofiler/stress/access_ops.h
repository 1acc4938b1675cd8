/* The words for the access loops of kprofiler/shared/walk.h, and how their bytes are counted. */
#pragma once

#include <stdint.h>

#include "kprofiler/shared/walk.h"
#include "util/error.h"

enum caching {
	CACHING_CACHED,
	CACHING_FLUSHED,
	CACHING_UNCACHED,
};

/* Each ends with NULL. */
extern const char *const access_op_names[], *const access_pattern_names[],
						    *const access_caching_names[];
/* By enum kprofiler_vectors, with as many as this architecture has. */
extern const char *const access_vector_names[];

#define ACCESS_OPS_HELP                                                                   \
	"read, write, modify, copy, each of those with -nt, prefetch-l1, -l2, -l3, zero " \
	"or chase"

/* Sets a bit in @ops for each in the @list. */
bool access_parse_ops(const char *list, unsigned int *ops);
/* Fails if this processor lacks an instruction for that. */
FALLIBLE access_check_op(enum kprofiler_op op, enum kprofiler_vectors vectors);
enum kprofiler_pattern access_default_pattern(enum kprofiler_op op);
/* What one line counts for: the bytes that are loaded, and those that are stored. */
uint64_t access_counted_bytes(enum kprofiler_op op);
/* A size must be a multiple of this. */
uint64_t access_unit_bytes(enum kprofiler_op op);
