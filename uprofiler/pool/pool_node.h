/* A NUMA node as a pool, through move_pages(2). It needs no privileges, and pins nothing. */
#pragma once

#include "pool/pool.h"

/* Until pool_node_release(), what this thread allocates comes from the node. */
FALLIBLE pool_node_confine(const struct pool *pool);
void pool_node_release(void);
