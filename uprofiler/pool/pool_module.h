/* Pools in the module, which pins their pages. */
#pragma once

#include "pool/pool.h"

/* Creates a persistent pool of @colors, and adds it to @pools. With 0 @bytes it is exclusive. */
FALLIBLE pool_module_create(pool_record_list *pools, const char *name, const char *colors,
			    uint64_t bytes, warning_list *warnings);
FALLIBLE pool_module_remove(const char *name);
/* One that lasts while it is used. Fails with STATUS_MACHINE if the module cannot move pages. */
FALLIBLE pool_module_open_colors(const struct colors *colors, struct pool **pool);
/* A file of the module that has room for @bytes of a region, or of colors however they were opened.
 */
FALLIBLE pool_module_bind(const struct pool *pool, uint64_t bytes, int *fd);
