/* SPDX-License-Identifier: GPL-2.0 */
/* Implements mmap() of the device, which maps pool memory into the calling process. */
#ifndef KPROFILER_POOL_MMAP_H
#define KPROFILER_POOL_MMAP_H

#include <linux/mm_types.h>

#include "pool.h"

/*
 * Fills @vma with zeroed frames of @pool. They return to the pool once no process maps any part of
 * the mapping.
 */
int mapping_mmap(struct pool *pool, struct vm_area_struct *vma);

#endif
