// SPDX-License-Identifier: GPL-2.0
/* Uncached pages on x86-64 are UC-, in the target's page tables and in the direct map alike. */
#include <linux/io.h>
#include <linux/smp.h>
#include <xen/xen.h>

#include <asm/cacheflush.h>
#include <asm/set_memory.h>
#include <asm/tlbflush.h>

#include "memattr.h"

bool memattr_supported(void)
{
	/* In a Xen PV guest, only the hypervisor may write page tables. */
	return !xen_pv_domain();
}

int memattr_uncache_direct_map(struct page **pages, unsigned int count)
{
	return set_pages_array_uc(pages, count);
}

void memattr_restore_direct_map(struct page **pages, unsigned int count)
{
	/* set_pages_array_uc() has split the large pages already, so this needs no memory. */
	WARN_ON_ONCE(set_pages_array_wb(pages, count));
}

static pteval_t uncached_bits(void)
{
	return cachemode2protval(_PAGE_CACHE_MODE_UC_MINUS);
}

bool memattr_pte_is_uncached(pte_t pte)
{
	return (pte_flags(pte) & _PAGE_CACHE_MASK) == uncached_bits();
}

void memattr_set_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep, bool uncached)
{
	pteval_t bits = uncached ? uncached_bits() : 0;
	pteval_t old = READ_ONCE(ptep->pte);

	/* The processor may set the accessed and dirty bits concurrently. */
	while (!try_cmpxchg(&ptep->pte, &old, (old & ~_PAGE_CACHE_MASK) | bits))
		cpu_relax();
}

/*
 * Flushes the entries of all PCIDs, which a change of CR4.PGE does. __flush_tlb_all() does the
 * same, but only KVM may link it. Interrupts are off.
 */
static void flush_local_tlb(void *unused)
{
	unsigned long cr4 = native_read_cr4();

	asm volatile("mov %0, %%cr4; mov %1, %%cr4"
		     :
		     : "r"(cr4 ^ X86_CR4_PGE), "r"(cr4)
		     : "memory");
}

void memattr_sync(struct page **uncached, unsigned int count)
{
	unsigned int i;

	/* No exported function flushes a single address space, so flush everything. */
	on_each_cpu(flush_local_tlb, NULL, true);

	/* Flush the caches last: with a stale TLB entry, a running thread could refill them. */
	for (i = 0; i < count; i++)
		memattr_flush_page(page_address(uncached[i]));
}

pgprot_t memattr_uncached_pgprot(void)
{
	return pgprot_noncached(PAGE_KERNEL);
}

void *memattr_remap_uncached(phys_addr_t start, size_t bytes)
{
	return (__force void *)ioremap(start, bytes);
}

/* Reads the PTE, since a cached mapping silently becomes UC- where firmware forbids caching. */
bool memattr_kernel_is_uncached(void *address)
{
	unsigned int level;
	pte_t *entry = lookup_address((unsigned long)address, &level);

	return entry && (pte_flags(*entry) & _PAGE_PCD);
}

void memattr_flush_page(void *address)
{
	clflush_cache_range(address, PAGE_SIZE);
}
