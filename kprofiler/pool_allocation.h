/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracks the pool frames that pages of an address space were migrated to. They stay allocated until
 * the address space exits, even if the file that placed them is closed.
 */
#ifndef KPROFILER_POOL_ALLOCATION_H
#define KPROFILER_POOL_ALLOCATION_H

#include <linux/mm_types.h>

#include "pool.h"

/* Marks the entries of allocation->pages that are pinned as well as referenced. */
#define POOL_ALLOCATION_PINNED XA_MARK_0

/* The frames that one address space has from one pool. */
struct pool_allocation {
	struct list_head link; /* entry in pool_mm->allocations */
	struct pool_mm *pool_mm;
	struct pool *pool;
	struct xarray pages; /* referenced pages, indexed by frame number */
};

/*
 * Finds or creates the allocation of @mm from @pool, and locks all allocations of @mm. The caller
 * holds a reference on mm_users until pool_allocation_unlock().
 */
struct pool_allocation *pool_allocation_lock(struct mm_struct *mm, struct pool *pool);
void pool_allocation_unlock(struct pool_allocation *allocation);

/* Gives the frames of exited address spaces back now, without waiting for the work item. */
void pool_allocation_reap(void);
/* Waits for the work item and the MMU notifiers. Call it before the module unloads. */
void pool_allocation_synchronize(void);

#endif
