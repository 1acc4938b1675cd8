/* SPDX-License-Identifier: GPL-2.0 */
/* The frames that an address space has from a pool. They outlast the file that lent them. */
#ifndef KPROFILER_LOAN_H
#define KPROFILER_LOAN_H

#include <linux/mm_types.h>

#include "pool.h"

/* On an entry of loan->pages that is pinned, on top of the reference that each has. */
#define POOL_ALLOCATION_PINNED XA_MARK_0

struct pool_allocation {
	struct list_head link;
	struct pool_mm *pool_mm;
	struct pool *pool;
	struct xarray pages; /* by frame number */
};

/*
 * Finds or starts a loan, and keeps others from the address space's loans until
 * pool_allocation_unlock(). The caller has a reference on its users for as long.
 */
struct pool_allocation *pool_allocation_lock(struct mm_struct *mm, struct pool *pool);
void pool_allocation_unlock(struct pool_allocation *allocation);

/* Returns the frames of address spaces that have ended, which otherwise happens a little later. */
void pool_allocation_settle_ended(void);
/* For when the module goes. */
void pool_allocation_synchronize(void);

#endif
