/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Changes the cacheability of pages. Each architecture has its own implementation.
 *
 * To make pages uncached, call memattr_uncache_direct_map(), memattr_set_pte() and memattr_sync().
 * To restore them, call memattr_set_pte(), memattr_sync() and memattr_restore_direct_map().
 */
#ifndef KPROFILER_MEMATTR_H
#define KPROFILER_MEMATTR_H

#include <linux/mm.h>

bool memattr_supported(void);

/*
 * These two change the kernel's direct mapping of @pages, where the architecture allows that. They
 * may sleep and allocate.
 */
int memattr_uncache_direct_map(struct page **pages, unsigned int count);
void memattr_restore_direct_map(struct page **pages, unsigned int count);

bool memattr_pte_is_uncached(pte_t pte);
/*
 * Sets the memory type of a present PTE. The caller holds the page table lock. The frame and the
 * permissions do not change, so the entry is written directly, bypassing the kernel's accounting of
 * mapped pages.
 */
void memattr_set_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep, bool uncached);
/*
 * Completes the preceding memattr_set_pte() calls with TLB and cache maintenance. @uncached lists
 * the pages that those calls made uncached.
 */
void memattr_sync(struct page **uncached, unsigned int count);

/* Returns the protection for an uncached vmap(). Call memattr_uncache_direct_map() first. */
pgprot_t memattr_uncached_pgprot(void);
/* Maps memory that Linux does not manage as uncached. Undo it with memunmap(). */
void *memattr_remap_uncached(phys_addr_t start, size_t bytes);
/* Returns whether the kernel virtual @address is really mapped uncached. */
bool memattr_kernel_is_uncached(void *address);
/* Writes back and invalidates the cache lines of a page. @address may be any mapping of it. */
void memattr_flush_page(void *address);

#endif
