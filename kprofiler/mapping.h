/* SPDX-License-Identifier: GPL-2.0 */
/* Pool memory that a program maps for itself. */
#ifndef KPROFILER_MAPPING_H
#define KPROFILER_MAPPING_H

#include <linux/mm_types.h>

#include "pool.h"

/* The frames go back when the last part of the mapping has gone, in every process. */
int mapping_fill(struct pool *pool, struct vm_area_struct *vma);

#endif
