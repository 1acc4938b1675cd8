/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Wrappers that hide differences between kernels, configurations and architectures. Kbuild explains
 * the HAVE_ macros.
 */
#ifndef KPROFILER_COMPAT_H
#define KPROFILER_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/migrate.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/swap.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include <uapi/linux/sched/types.h>

#include "features.h"

#ifdef HAVE_FOLIO_BATCH_H
#include <linux/folio_batch.h>
#else
#include <linux/pagevec.h>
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
#define compat_counter_khz() (arch_timer_get_cntfrq() / 1000)

/* Without preemption, the kernel needs no buffer for the registers. */
static inline void compat_vectors_begin(void)
{
	preempt_disable();
#ifdef HAVE_KERNEL_NEON_STATE
	kernel_neon_begin(NULL);
#else
	kernel_neon_begin();
#endif
}

static inline void compat_vectors_end(void)
{
#ifdef HAVE_KERNEL_NEON_STATE
	kernel_neon_end(NULL);
#else
	kernel_neon_end();
#endif
	preempt_enable();
}
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#ifndef HAVE_system_dfl_wq
#define system_dfl_wq system_unbound_wq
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
#ifdef HAVE_PIN_USER_PAGES_VMAS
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
#if defined(ACR_FLAGS_CMA)
	return alloc_contig_range(first, first + count, reusable ? ACR_FLAGS_CMA : ACR_FLAGS_NONE,
				  GFP_KERNEL | __GFP_NOWARN);
#elif defined(CONFIG_CONTIG_ALLOC)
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
#ifdef HAVE___folio_batch_release
	struct folio_batch none;

	folio_batch_init(&none);
	__folio_batch_release(&none);
#else
	struct pagevec none;

	pagevec_init(&none);
	__pagevec_release(&none);
#endif
	return 0;
}

static inline void compat_timer_init(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     enum hrtimer_mode mode)
{
#ifdef HAVE_hrtimer_setup
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

/* Gives @thread the highest SCHED_FIFO priority that a module can: 99, or else 50. */
static inline int compat_set_top_priority(struct task_struct *thread)
{
#ifdef HAVE_sched_setattr_nocheck
	struct sched_attr top = { .sched_policy = SCHED_FIFO, .sched_priority = MAX_RT_PRIO - 1 };

	return sched_setattr_nocheck(thread, &top);
#else
	sched_set_fifo(thread);
	return 0;
#endif
}

/* Allocates in huge pages where the kernel can, and otherwise in small ones. */
static inline void *compat_vmalloc_huge(size_t bytes, gfp_t gfp)
{
#if defined(HAVE_vmalloc_huge) || defined(HAVE_vmalloc_huge_noprof) || \
	defined(HAVE_vmalloc_huge_node_noprof)
	return vmalloc_huge(bytes, gfp);
#else
	return __vmalloc(bytes, gfp);
#endif
}

static inline bool compat_page_mapped(struct page *page)
{
#ifdef page_folio
	return folio_mapped(page_folio(page));
#else
	return page_mapped(page);
#endif
}

/* Removes all PTEs of a VM_PFNMAP mapping. */
static inline void compat_zap_pfn_vma(struct vm_area_struct *vma)
{
#ifdef HAVE_zap_special_vma_range
	zap_special_vma_range(vma, vma->vm_start, vma->vm_end - vma->vm_start);
#else
	zap_vma_ptes(vma, vma->vm_start, vma->vm_end - vma->vm_start);
#endif
}

/* Returns the mapping that contains @address, or NULL. */
static inline struct vm_area_struct *compat_vma_lookup(struct mm_struct *mm, unsigned long address)
{
	return find_vma_intersection(mm, address, address + 1);
}

/* Waits for the holders of @vma's own lock, and keeps them out until mmap_write_unlock(). */
static inline void compat_vma_start_write(struct vm_area_struct *vma)
{
#ifdef CONFIG_PER_VMA_LOCK
	vma_start_write(vma);
#endif
}

/* linux-patches/ adds migrate_vma_*() and folio_take_back() to kernels that lack them. */
#define COMPAT_HAS_MIGRATION __is_defined(HAVE_migrate_vma_setup)

#if defined(folio_take_back)
#define COMPAT_HAS_TAKE_BACK true
#define compat_take_back(page) folio_take_back(page_folio(page))
#elif defined(page_take_back)
#define COMPAT_HAS_TAKE_BACK true
#define compat_take_back page_take_back
#else
#define COMPAT_HAS_TAKE_BACK false

static inline bool compat_take_back(struct page *page)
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
