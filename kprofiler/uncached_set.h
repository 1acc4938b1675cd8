/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of one address space that are held uncached. */
#ifndef KPROFILER_HOLD_H
#define KPROFILER_HOLD_H

#include "request.h"

struct hold;

/* An address space has one holder: a second gets -EBUSY. The caller has a reference on its users.
 */
struct hold *hold_take(struct mm_struct *mm);
/* Restores every page. */
void hold_drop(struct hold *hold);
bool hold_is_for(const struct hold *hold, const struct mm_struct *mm);
bool hold_is_empty(struct hold *hold);

/* The caller has a reference on the address space's users, and lets go of it only afterwards. */
int hold_uncache(struct hold *hold, struct page_request *request);
void hold_restore(struct hold *hold, const struct page_request *request);
/* Counts, and writes the first check->room lost addresses to @lost. */
void hold_check(struct hold *hold, struct kprofiler_check *check, u64 *lost);

u64 hold_max_pages(void);
u64 hold_total_pages(void);
/* Waits until all that was dropped has been freed. */
void hold_synchronize(void);

#endif
