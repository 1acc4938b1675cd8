/* Names the access loops of kprofiler/shared/walk.h, and defines how their bytes are counted. */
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
extern const char *const access_op_names[];
extern const char *const access_pattern_names[];
extern const char *const access_caching_names[];
/* Indexed by enum kprofiler_vectors. It names only the vectors of this architecture. */
extern const char *const access_vector_names[];

#define ACCESS_OPS_HELP                                                                   \
	"read, write, modify, copy, each of those with -nt, prefetch-l1, -l2, -l3, zero " \
	"or chase"

/* Sets bit 1 << op in *@ops for each operation in @list. Returns false for an unknown name. */
bool access_parse_ops(const char *list, unsigned int *ops);
/* Fails if this processor lacks the instructions for @op with @vectors. */
FALLIBLE access_check_op(enum kprofiler_op op, enum kprofiler_vectors vectors);
enum kprofiler_pattern access_default_pattern(enum kprofiler_op op);
/* Returns the bytes that @op loads plus those that it stores, for each cache line. */
uint64_t access_counted_bytes(enum kprofiler_op op);
/* Returns the unit that the size of a buffer for @op must be a multiple of. */
uint64_t access_unit_bytes(enum kprofiler_op op);
