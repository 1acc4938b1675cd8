/* The pools that this machine has. */
#pragma once

#include <stdint.h>

#include "result/schema.h"
#include "util/warning.h"

struct pool_record {
	char *name;
	char *kind;
	int64_t size_bytes, used_bytes;
	char *colors; /* or NULL */
	bool exclusive;
	double untaken_share; /* of an exclusive pool's colors, which the system still has */
	char *start; /* of a region, in hexadecimal; or NULL */
	bool movable; /* pages can be moved there, and not only mapped */
};

typedef VEC(struct pool_record) inventory;

extern const struct field pool_schema[];

/* What keeps a pool from the list, or pages from a pool, goes to @warnings. */
FALLIBLE inventory_take(inventory *pools, warning_list *warnings);
/* Makes a pool of colors in the module, and lists it. 0 @bytes make it exclusive. */
FALLIBLE inventory_create(inventory *pools, const char *name, const char *colors, uint64_t bytes,
			  warning_list *warnings);
FALLIBLE inventory_remove(const char *name);
void inventory_deinit(inventory *pools);
