// SPDX-License-Identifier: GPL-2.0
/*
 * Uncached pages on arm64 are Normal Non-cacheable. A module cannot change the linear map, so a
 * cacheable alias stays, and the page's lines are cleaned and invalidated at both transitions.
 */
#include <linux/io.h>

#include <asm/cputype.h>
#include <asm/tlbflush.h>

#include "compat.h"
#include "memattr.h"

bool memattr_supported(void)
{
	return true;
}

int memattr_claim_frames(struct page **pages, unsigned int count)
{
	return 0;
}

void memattr_return_frames(struct page **pages, unsigned int count)
{
}

bool memattr_pte_is_uncached(pte_t pte)
{
	return (pte_val(pte) & PTE_ATTRINDX_MASK) == PTE_ATTRINDX(MT_NORMAL_NC);
}

void memattr_flush_page(void *address)
{
	/*
	 * Cores of different kinds can have lines of different sizes, so take the smallest that
	 * the architecture's cores have unless this one reports less.
	 */
	unsigned long line_bytes = min(4UL << ((read_cpuid_cachetype() >> 16) & 0xf), 32UL);
	unsigned long start = (unsigned long)address, at;

	for (at = start; at < start + PAGE_SIZE; at += line_bytes)
		asm volatile("dc civac, %0" : : "r"(at) : "memory");
	dsb(sy);
}

/* A change of memory type needs break-before-make. A thread that faults meanwhile waits. */
void memattr_set_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep, bool uncached)
{
	pteval_t value;

	compat_unfold_pte(mm, address, ptep);
	value = xchg_relaxed(&pte_val(*ptep), 0);

	/* This invalidates the address under every ASID. flush_tlb_page() does not link. */
	flush_tlb_kernel_range(address, address + PAGE_SIZE);
	memattr_flush_page(page_address(pte_page(__pte(value))));

	value &= ~PTE_ATTRINDX_MASK;
	WRITE_ONCE(*ptep, __pte(value | PTE_ATTRINDX(uncached ? MT_NORMAL_NC : MT_NORMAL)));
}

void memattr_sync(struct page **uncached, unsigned int count)
{
	dsb(ishst);
	isb();
}

pgprot_t memattr_uncached_kernel(void)
{
	return pgprot_writecombine(PAGE_KERNEL);
}

void *memattr_remap_uncached(phys_addr_t start, size_t bytes)
{
	return memremap(start, bytes, MEMREMAP_WC);
}

/* A module cannot walk the kernel's tables, so the processor is asked. */
bool memattr_kernel_is_uncached(void *address)
{
	unsigned long flags;
	u64 answer;

	local_irq_save(flags);
	asm volatile("at s1e1r, %0" : : "r"(address));
	isb();
	answer = read_sysreg_par();
	local_irq_restore(flags);
	return !(answer & SYS_PAR_EL1_F) && answer >> 56 == MAIR_ATTR_NORMAL_NC;
}
