/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cacheability of a page, for each architecture.
 *
 * Pages go through memattr_claim_frames(), memattr_set_pte() and memattr_sync(), and come
 * back through memattr_set_pte(), memattr_sync() and memattr_return_frames().
 */
#ifndef KPROFILER_ATTRIBUTE_H
#define KPROFILER_ATTRIBUTE_H

#include <linux/mm.h>

bool memattr_supported(void);

/* These two deal with the kernel's own mapping of the frames. They may sleep and allocate. */
int memattr_claim_frames(struct page **pages, unsigned int count);
void memattr_return_frames(struct page **pages, unsigned int count);

bool memattr_pte_is_uncached(pte_t pte);
/*
 * Changes a present entry under its page table lock. The frame and the permissions stay, so the
 * entry is written directly, and the kernel's accounting of mapped pages has nothing to learn.
 */
void memattr_set_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep, bool uncached);
/* Completes the changes so far, among which @uncached pages have lost their cache. */
void memattr_sync(struct page **uncached, unsigned int count);

/* For mappings of the module's own: of claimed frames, and of memory that Linux does not manage. */
pgprot_t memattr_uncached_kernel(void);
/* For memunmap(). */
void *memattr_remap_uncached(phys_addr_t start, size_t bytes);
bool memattr_kernel_is_uncached(void *address);
/* Through any mapping of it. */
void memattr_flush_page(void *address);

#endif
