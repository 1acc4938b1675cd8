/* SPDX-License-Identifier: GPL-2.0 */
/* Wrappers that hide differences between kernel versions, configurations and architectures. */
#ifndef KPROFILER_COMPAT_H
#define KPROFILER_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/migrate.h>
#include <linux/mm.h>
#include <linux/pagevec.h>
#include <linux/swap.h>
#include <linux/version.h>

/* In older kernels, a debugger's write or a fork could replace a process's pinned page. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "kprofiler needs Linux 6.1 or later; bbprof's evict back end works without it"
#endif

#ifndef CONFIG_MMU_NOTIFIER
#error "kprofiler needs CONFIG_MMU_NOTIFIER, which CONFIG_KVM selects"
#endif

#ifndef CONFIG_GENERIC_ALLOCATOR
#error "kprofiler needs CONFIG_GENERIC_ALLOCATOR, which CONFIG_X86_MCE selects"
#endif

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "kprofiler supports x86-64 and arm64"
#endif

#ifdef CONFIG_X86_64
#include <asm/fpu/api.h>
#include <asm/tsc.h>

#define compat_has_vectors() true
#define compat_vectors_begin kernel_fpu_begin
#define compat_vectors_end kernel_fpu_end
#define compat_counter_khz() tsc_khz
#else
#include <asm/arch_timer.h>
#include <asm/neon.h>

#define compat_has_vectors() cpu_has_neon()
#define compat_vectors_begin kernel_neon_begin
#define compat_vectors_end kernel_neon_end
#define compat_counter_khz() (arch_timer_get_cntfrq() / 1000)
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

/*
 * Allocates the given frames, migrating away any pages in them. They must all lie in one zone.
 * @reusable says that they are in a CMA area.
 */
static inline int compat_alloc_contig(unsigned long first, unsigned long count, bool reusable)
{
#ifdef CONFIG_CONTIG_ALLOC
	int type = MIGRATE_MOVABLE;

#ifdef CONFIG_CMA
	if (reusable)
		type = MIGRATE_CMA;
#endif
	return alloc_contig_range(first, first + count, type, GFP_KERNEL | __GFP_NOWARN);
#else
	return -EOPNOTSUPP;
#endif
}

/* Returns the GFP flag that makes an allocation try the zone of @page first. */
static inline gfp_t compat_zone_flag(const struct page *page)
{
#ifdef CONFIG_ZONE_DMA
	if (page_zonenum(page) == ZONE_DMA)
		return __GFP_DMA;
#endif
#ifdef CONFIG_ZONE_DMA32
	if (page_zonenum(page) == ZONE_DMA32)
		return __GFP_DMA32;
#endif
	return page_zonenum(page) == ZONE_MOVABLE ? __GFP_HIGHMEM : 0;
}

/*
 * Drains this CPU's LRU batches. lru_add_drain() is not exported, but releasing an empty batch
 * calls it.
 */
static inline long compat_drain_lru(void *unused)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
	struct pagevec none;

	pagevec_init(&none);
	__pagevec_release(&none);
#else
	struct folio_batch none;

	folio_batch_init(&none);
	__folio_batch_release(&none);
#endif
	return 0;
}

static inline void compat_timer_init(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     enum hrtimer_mode mode)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#else
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#endif
}

/* linux-patches/ adds migrate_vma_*() and folio_take_back() to kernels that lack them. */
#define COMPAT_HAS_MIGRATION IS_ENABLED(CONFIG_DEVICE_MIGRATION)

#ifdef folio_take_back
#define COMPAT_HAS_TAKE_BACK true
#else
#define COMPAT_HAS_TAKE_BACK false

static inline bool folio_take_back(struct folio *folio)
{
	return false;
}
#endif

/*
 * Splits the arm64 contiguous-PTE block around @ptep, if there is one. All entries of such a block
 * must have the same attributes.
 */
static inline void compat_unfold_pte(struct mm_struct *mm, unsigned long address, pte_t *ptep)
{
#ifdef CONFIG_ARM64_CONTPTE
	contpte_try_unfold(mm, address, ptep, __ptep_get(ptep));
#endif
}

#endif
