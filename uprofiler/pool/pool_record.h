/* The record that "bbprof pools" prints for each pool. */
#pragma once

#include <stdint.h>

#include "platform/memory.h"
#include "result/schema.h"
#include "util/vec.h"

struct pool_record {
	char *name;
	char *kind;
	int64_t size_bytes, used_bytes;
	char *colors; /* or NULL */
	bool exclusive;
	double untaken_share; /* fraction of an exclusive pool's frames that the system kept */
	char *start; /* start of a physical memory range in hexadecimal, or NULL */
	bool movable; /* pages can be moved there, and not only mapped */
	bool same_as_default; /* it is the same memory as the default pool; this is not printed */
};

typedef VEC(struct pool_record) pool_record_list;

extern const struct field pool_schema[];

/* Adds a record for a pool that covers all of @memory, unless that is empty. */
void pool_records_add_memory(pool_record_list *pools, const char *name, const char *kind,
			     struct memory_amount memory);
void pool_records_deinit(pool_record_list *pools);
