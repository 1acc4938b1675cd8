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

int memattr_uncache_direct_map(struct page **pages, unsigned int count)
{
	return 0;
}

void memattr_restore_direct_map(struct page **pages, unsigned int count)
{
}

bool memattr_pte_is_uncached(pte_t pte)
{
	return (pte_val(pte) & PTE_ATTRINDX_MASK) == PTE_ATTRINDX(MT_NORMAL_NC);
}

void memattr_flush_page(void *address)
{
	/*
	 * On big.LITTLE the line size can differ between cores. Step by 32 bytes, the smallest line
	 * of any arm64 core, unless CTR_EL0.DminLine of this core is smaller still.
	 */
	unsigned long line_bytes = min(4UL << ((read_cpuid_cachetype() >> 16) & 0xf), 32UL);
	unsigned long start = (unsigned long)address, at;

	for (at = start; at < start + PAGE_SIZE; at += line_bytes)
		asm volatile("dc civac, %0" : : "r"(at) : "memory");
	dsb(sy);
}

/*
 * A change of memory type needs break-before-make. A thread that faults on the cleared entry waits
 * for the page table lock.
 */
void memattr_set_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep, bool uncached)
{
	pteval_t value;

	compat_unfold_pte(mm, address, ptep);
	value = xchg_relaxed(&pte_val(*ptep), 0);

	/* This covers the address in every ASID. Modules cannot link flush_tlb_page(). */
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

pgprot_t memattr_uncached_pgprot(void)
{
	return pgprot_writecombine(PAGE_KERNEL);
}

void *memattr_remap_uncached(phys_addr_t start, size_t bytes)
{
	return memremap(start, bytes, MEMREMAP_WC);
}

/* A module cannot walk the kernel's page tables, so this uses the AT instruction. */
bool memattr_kernel_is_uncached(void *address)
{
	unsigned long flags;
	u64 par;

	local_irq_save(flags);
	asm volatile("at s1e1r, %0" : : "r"(address));
	isb();
	par = read_sysreg_par();
	local_irq_restore(flags);
	return !(par & SYS_PAR_EL1_F) && par >> 56 == MAIR_ATTR_NORMAL_NC;
}
