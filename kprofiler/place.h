/* SPDX-License-Identifier: GPL-2.0 */
/* Moves pages of a process into a pool. */
#ifndef KPROFILER_PLACE_H
#define KPROFILER_PLACE_H

#include "pool.h"
#include "request.h"

/* @outcomes starts as zeroes, and has room for every page. The caller has a user of @mm. */
int place_pages(struct pool *pool, struct mm_struct *mm, struct page_request *request,
		u8 *outcomes);

#endif
