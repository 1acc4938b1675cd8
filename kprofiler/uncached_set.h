/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of one address space that are held uncached. */
#ifndef KPROFILER_HOLD_H
#define KPROFILER_HOLD_H

#include "request.h"

struct uncached_set;

/* An address space has one holder: a second gets -EBUSY. The caller has a reference on its users.
 */
struct uncached_set *uncached_set_take(struct mm_struct *mm);
/* Restores every page. */
void uncached_set_drop(struct uncached_set *set);
bool uncached_set_is_for(const struct uncached_set *set, const struct mm_struct *mm);
bool uncached_set_is_empty(struct uncached_set *set);

/* The caller has a reference on the address space's users, and lets go of it only afterwards. */
int uncached_set_uncache(struct uncached_set *set, struct page_request *request);
void uncached_set_restore(struct uncached_set *set, const struct page_request *request);
/* Counts, and writes the first check->room lost addresses to @lost. */
void uncached_set_check(struct uncached_set *set, struct kprofiler_check *check, u64 *lost);

u64 uncached_set_max_pages(void);
u64 uncached_set_total_pages(void);
/* Waits until all that was dropped has been freed. */
void uncached_set_synchronize(void);

#endif
