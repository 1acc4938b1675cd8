/* SPDX-License-Identifier: GPL-2.0 */
/* Makes pages of one address space uncached, and tracks them until they are restored. */
#ifndef KPROFILER_UNCACHED_SET_H
#define KPROFILER_UNCACHED_SET_H

#include "request.h"

struct uncached_set;

/*
 * Returns the set for @mm, or -EBUSY if it already has an owner. The caller holds a reference on
 * mm_users.
 */
struct uncached_set *uncached_set_acquire(struct mm_struct *mm);
/* Restores and unpins every page, and gives up ownership of @set. */
void uncached_set_release(struct uncached_set *set);
bool uncached_set_is_for(const struct uncached_set *set, const struct mm_struct *mm);
bool uncached_set_is_empty(struct uncached_set *set);

/*
 * Pins the pages of @request and makes them uncached, either all or none. The caller holds a
 * reference on mm_users until this returns.
 */
int uncached_set_uncache(struct uncached_set *set, struct page_request *request);
/* Restores and unpins the pages of @set that lie in the ranges of @request. */
void uncached_set_restore(struct uncached_set *set, const struct page_request *request);
/* Counts held and lost pages in @check, and stores up to check->room lost addresses in @lost. */
void uncached_set_check(struct uncached_set *set, struct kprofiler_check *check, u64 *lost);

/* Returns the most pages that one set may hold. */
u64 uncached_set_max_pages(void);
/* Returns the number of pages in all sets. */
u64 uncached_set_total_pages(void);
/* Waits until every released set has been freed. Call it before the module unloads. */
void uncached_set_synchronize(void);

#endif
