/* A NUMA node as a pool, through move_pages(2). It needs no privileges, and pins nothing. */
#pragma once

#include "pool/pool.h"

/* Binds this thread's allocations to the pool's node, until pool_node_release(). */
FALLIBLE pool_node_confine(const struct pool *pool);
void pool_node_release(void);
