/* SPDX-License-Identifier: GPL-2.0 */
/* Every test of the kernel's version and configuration. */
#ifndef KPROFILER_COMPAT_H
#define KPROFILER_COMPAT_H

#include <linux/mm.h>
#include <linux/version.h>

/* Before this, a write by a debugger or a fork could take a pinned page from its process. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "kprofiler needs Linux 6.1 or later; bbprof's evict back end works without it"
#endif

#ifndef CONFIG_MMU_NOTIFIER
#error "kprofiler needs CONFIG_MMU_NOTIFIER, which CONFIG_KVM selects"
#endif

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "kprofiler supports x86-64 and arm64"
#endif

#ifndef VM_SHADOW_STACK
#define VM_SHADOW_STACK VM_NONE
#endif

#ifndef VM_DROPPABLE
#define VM_DROPPABLE VM_NONE
#endif

static inline long compat_pin_pages(struct mm_struct *mm, unsigned long start, unsigned long count,
				    unsigned int flags, struct page **pages)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
	return pin_user_pages_remote(mm, start, count, flags, pages, NULL, NULL);
#else
	return pin_user_pages_remote(mm, start, count, flags, pages, NULL);
#endif
}

/* Entries that arm64 has marked as one contiguous block must all have the same attributes. */
static inline void compat_unfold_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep)
{
#ifdef CONFIG_ARM64_CONTPTE
	contpte_try_unfold(mm, address, ptep, __ptep_get(ptep));
#endif
}

#endif
