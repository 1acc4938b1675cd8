/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cacheability of a page, for each architecture.
 *
 * Pages go through attribute_claim_frames(), attribute_set_pte() and attribute_sync(), and come
 * back through attribute_set_pte(), attribute_sync() and attribute_return_frames().
 */
#ifndef KPROFILER_ATTRIBUTE_H
#define KPROFILER_ATTRIBUTE_H

#include <linux/mm.h>

bool attribute_supported(void);

/* These two deal with the kernel's own mapping of the frames. They may sleep and allocate. */
int attribute_claim_frames(struct page **pages, unsigned int count);
void attribute_return_frames(struct page **pages, unsigned int count);

bool attribute_pte_is_uncached(pte_t pte);
/*
 * Changes a present entry under its page table lock. The frame and the permissions stay, so the
 * entry is written directly, and the kernel's accounting of mapped pages has nothing to learn.
 */
void attribute_set_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep, bool uncached);
/* Completes the changes so far, among which @uncached pages have lost their cache. */
void attribute_sync(struct page **uncached, unsigned int count);

/* For mappings of the module's own: of claimed frames, and of memory that Linux does not manage. */
pgprot_t attribute_uncached_kernel(void);
/* For memunmap(). */
void *attribute_remap_uncached(phys_addr_t start, size_t bytes);
bool attribute_kernel_is_uncached(void *address);
/* Through any mapping of it. */
void attribute_flush_page(void *address);

#endif
