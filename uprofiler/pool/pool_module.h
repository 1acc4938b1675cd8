/* The type of pool that the kernel module backs. The module pins the pages that it moves. */
#pragma once

#include "pool/pool.h"

/* Creates a persistent pool of @colors, and adds it to @pools. With 0 @bytes it is exclusive. */
FALLIBLE pool_module_create(pool_record_list *pools, const char *name, const char *colors,
			    uint64_t bytes, warning_list *warnings);
FALLIBLE pool_module_remove(const char *name);
/*
 * Opens a temporary pool of @colors, which lasts while it is in use. Fails with STATUS_MACHINE if
 * the module cannot move pages.
 */
FALLIBLE pool_module_open_colors(const struct colors *colors, struct pool **pool);
/*
 * Opens the module's device, bound to a pool with room for @bytes. That is @pool if it is
 * persistent, and otherwise a temporary pool of its colors, even if @pool works without the module.
 */
FALLIBLE pool_module_bind(const struct pool *pool, uint64_t bytes, int *fd);
