/* SPDX-License-Identifier: GPL-2.0 */
/* Migrates pages of a process into a pool. */
#ifndef KPROFILER_PLACE_H
#define KPROFILER_PLACE_H

#include "pool.h"
#include "request.h"

/*
 * Migrates the pages of @request into @pool and pins them. @outcomes is a zeroed array that
 * receives an enum kprofiler_outcome for each page. The caller holds a reference on mm_users.
 */
int place_pages(struct pool *pool, struct mm_struct *mm, struct page_request *request,
		u8 *outcomes);

#endif
