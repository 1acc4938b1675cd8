// SPDX-License-Identifier: GPL-2.0
/*
 * Every page in a set is private to its process and pinned, so nobody else maps or reuses its
 * frame.
 *
 * The rest of the kernel does not know that a PTE is uncached: it would move the entry in mremap(),
 * reset it without cache maintenance in mprotect(), or copy the page through a cached alias in
 * fork(). So an MMU notifier makes a page cacheable again before anything touches its PTE, and the
 * page counts as lost. Hence the page table of a page marked UNCACHED exists and maps no huge page,
 * so apply_to_page_range() can walk it without the mmap lock, and never allocates.
 *
 * Lock order: set->lock, the mmap lock, set->pte_lock, the page table lock. Reclaim calls the
 * notifier, so nothing allocates under pte_lock.
 */
#include <linux/mmu_notifier.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "compat.h"
#include "memattr.h"
#include "uncached_set.h"

/* The most pages that share one change of the direct map and one TLB flush. */
#define BATCH_PAGES 128
/* Marks the entries of set->pages whose PTE is uncached. The others are lost. */
#define UNCACHED XA_MARK_0

struct batch {
	struct page *pages[BATCH_PAGES];
	unsigned long vpns[BATCH_PAGES]; /* virtual page numbers: address >> PAGE_SHIFT */
	unsigned int count;
};

struct uncached_set {
	struct mmu_notifier notifier;
	atomic_t owned; /* whether an open file has acquired the set */

	struct mutex lock; /* protects the entries of @pages, @count and @batch */
	struct mutex pte_lock; /* protects the marks of @pages, and the PTEs */
	struct xarray pages; /* pinned pages, indexed by virtual page number */
	unsigned long count;
	struct batch batch; /* embedded, so that releasing pages never allocates */
};

static atomic_long_t total_pages;

u64 uncached_set_max_pages(void)
{
	return totalram_pages() / 2;
}

u64 uncached_set_total_pages(void)
{
	return atomic_long_read(&total_pages);
}

enum pte_op {
	PTE_OP_QUERY,
	PTE_OP_UNCACHE,
	PTE_OP_RESTORE,
};

struct pte_op_args {
	struct mm_struct *mm;
	struct page *page;
	enum pte_op op;
	bool uncached;
};

static int pte_op_fn(pte_t *ptep, unsigned long address, void *data)
{
	struct pte_op_args *args = data;
	pte_t pte = ptep_get(ptep);

	if (!pte_present(pte) || pte_pfn(pte) != page_to_pfn(args->page))
		return 0;
	if (args->op != PTE_OP_QUERY)
		memattr_set_pte(args->mm, address, ptep, args->op == PTE_OP_UNCACHE);
	args->uncached = memattr_pte_is_uncached(ptep_get(ptep));
	return 0;
}

/*
 * Applies @op to the PTE at @vpn if it maps @page. Returns whether @page is mapped there, and
 * uncached, afterwards.
 */
static bool apply_pte_op(struct uncached_set *set, unsigned long vpn, struct page *page,
			 enum pte_op op)
{
	struct pte_op_args args = { set->notifier.mm, page, op };

	lockdep_assert_held(&set->pte_lock);
	apply_to_page_range(args.mm, vpn << PAGE_SHIFT, PAGE_SIZE, pte_op_fn, &args);
	return args.uncached;
}

/* Makes the PTEs from @first to @last cacheable again. Their pages stay in the set. */
static void restore_ptes(struct uncached_set *set, unsigned long first, unsigned long last,
			 bool may_block)
{
	unsigned long vpn = first;
	bool changed = false;
	struct page *page;

	while ((page = xa_find(&set->pages, &vpn, last, UNCACHED))) {
		apply_pte_op(set, vpn, page, PTE_OP_RESTORE);
		xa_clear_mark(&set->pages, vpn, UNCACHED);
		changed = true;
		if (may_block)
			cond_resched();
	}
	if (changed)
		memattr_sync(NULL, 0);
}

static void unpin_batch(struct batch *batch)
{
	unpin_user_pages(batch->pages, batch->count);
	batch->count = 0;
}

/* Restores the direct map for the pages in the batch, and unpins them. */
static void release_batch(struct uncached_set *set)
{
	struct batch *batch = &set->batch;

	if (!batch->count)
		return;
	memattr_restore_direct_map(batch->pages, batch->count);
	set->count -= batch->count;
	atomic_long_sub(batch->count, &total_pages);
	unpin_batch(batch);
	cond_resched();
}

/*
 * Restores the pages from @first to @last and removes them from the set. A partial batch may
 * remain, which the caller passes to release_batch().
 */
static void release_range(struct uncached_set *set, unsigned long first, unsigned long last)
{
	struct batch *batch = &set->batch;
	unsigned long vpn;
	struct page *page;

	mutex_lock(&set->pte_lock);
	restore_ptes(set, first, last, true);
	mutex_unlock(&set->pte_lock);

	xa_for_each_range(&set->pages, vpn, page, first, last) {
		xa_erase(&set->pages, vpn);
		batch->pages[batch->count++] = page;
		if (batch->count == BATCH_PAGES)
			release_batch(set);
	}
}

static unsigned long first_vpn(const struct kprofiler_range *range)
{
	return range->start >> PAGE_SHIFT;
}

static unsigned long last_vpn(const struct kprofiler_range *range)
{
	return (range->start + range->bytes - 1) >> PAGE_SHIFT;
}

static void release_ranges(struct uncached_set *set, const struct page_request *request)
{
	u32 i;

	for (i = 0; i < request->head.count; i++) {
		release_range(set, first_vpn(&request->ranges[i]), last_vpn(&request->ranges[i]));
		cond_resched();
	}
	release_batch(set);
}

void uncached_set_restore(struct uncached_set *set, const struct page_request *request)
{
	mutex_lock(&set->lock);
	release_ranges(set, request);
	mutex_unlock(&set->lock);
}

static void release_all(struct uncached_set *set)
{
	mutex_lock(&set->lock);
	release_range(set, 0, ULONG_MAX);
	release_batch(set);
	mutex_unlock(&set->lock);
}

/* Adds the batch to the set and uncaches it in the direct map, either all of it or none. */
static int insert_batch(struct uncached_set *set)
{
	struct batch *batch = &set->batch;
	unsigned int i;
	int err = 0;

	for (i = 0; i < batch->count && !err; i++)
		err = xa_insert(&set->pages, batch->vpns[i], batch->pages[i], GFP_KERNEL);
	if (!err)
		err = memattr_uncache_direct_map(batch->pages, batch->count);
	while (err && i--)
		xa_erase(&set->pages, batch->vpns[i]);
	return err;
}

/* Makes the pages in the batch uncached. On success the set takes over their pins. */
static int uncache_batch(struct uncached_set *set)
{
	struct batch *batch = &set->batch;
	unsigned int i;
	int err;

	if (!batch->count)
		return 0;
	err = insert_batch(set);
	if (err)
		return err;

	/* A page that reclaim has unmapped since it was pinned starts out as lost. */
	mutex_lock(&set->pte_lock);
	for (i = 0; i < batch->count; i++) {
		if (apply_pte_op(set, batch->vpns[i], batch->pages[i], PTE_OP_UNCACHE))
			xa_set_mark(&set->pages, batch->vpns[i], UNCACHED);
	}
	memattr_sync(batch->pages, batch->count);
	mutex_unlock(&set->pte_lock);

	set->count += batch->count;
	atomic_long_add(batch->count, &total_pages);
	batch->count = 0;
	return 0;
}

static int uncache_range(struct uncached_set *set, struct page_request *request, u32 index)
{
	/*
	 * A forced write fault gives even a code page a private frame. FOLL_LONGTERM would migrate
	 * the page out of the memory that is being measured, and is not needed: the pin lasts for
	 * one call of the profiled function.
	 */
	const unsigned int flags = FOLL_WRITE | FOLL_FORCE | FOLL_SPLIT_PMD;
	const struct kprofiler_range *range = &request->ranges[index];
	unsigned long vpn = first_vpn(range);
	struct batch *batch = &set->batch;
	int err = 0;

	compat_vma_start_write(compat_vma_lookup(set->notifier.mm, range->start));
	while (!err && vpn <= last_vpn(range)) {
		unsigned long wanted =
			min_t(unsigned long, last_vpn(range) - vpn + 1, BATCH_PAGES - batch->count);
		long pinned = compat_pin_pages(set->notifier.mm, vpn << PAGE_SHIFT, wanted, flags,
					       batch->pages + batch->count);

		if (!pinned || pinned == -EFAULT)
			return request_refuse(request, index, KPROFILER_REFUSED_UNMAPPED);
		if (pinned < 0)
			return pinned;
		while (pinned--)
			batch->vpns[batch->count++] = vpn++;
		if (batch->count == BATCH_PAGES)
			err = uncache_batch(set);
	}
	return err;
}

static int check_not_held(struct uncached_set *set, struct page_request *request)
{
	u32 i;

	for (i = 0; i < request->head.count; i++) {
		unsigned long vpn = first_vpn(&request->ranges[i]);

		if (xa_find(&set->pages, &vpn, last_vpn(&request->ranges[i]), XA_PRESENT))
			return request_refuse(request, i, KPROFILER_REFUSED_HELD);
	}
	return 0;
}

static int uncache_ranges(struct uncached_set *set, struct page_request *request)
{
	int err = 0;
	u32 i;

	for (i = 0; i < request->head.count && !err; i++)
		err = uncache_range(set, request, i);
	if (!err)
		err = uncache_batch(set);
	if (err) {
		unpin_batch(&set->batch);
		release_ranges(set, request);
	}
	return err;
}

int uncached_set_uncache(struct uncached_set *set, struct page_request *request)
{
	struct mm_struct *mm = set->notifier.mm;
	int err;

	mutex_lock(&set->lock);
	/*
	 * Take this lock and each mapping's for writing. madvise() takes one of them for reading,
	 * and could otherwise have called the notifier already but not yet changed the PTEs.
	 */
	err = mmap_write_lock_killable(mm);
	if (err)
		goto unlock;

	err = request_check_mappings(request, mm) ?: check_not_held(set, request);
	if (!err && request->pages + set->count > uncached_set_max_pages())
		err = -E2BIG;
	if (!err)
		err = uncache_ranges(set, request);
	mmap_write_unlock(mm);
unlock:
	mutex_unlock(&set->lock);
	return err;
}

void uncached_set_check(struct uncached_set *set, struct kprofiler_check *check, u64 *lost)
{
	unsigned long vpn;
	struct page *page;

	mutex_lock(&set->lock);
	mutex_lock(&set->pte_lock);
	check->held_pages = set->count;
	xa_for_each(&set->pages, vpn, page) {
		cond_resched();
		if (xa_get_mark(&set->pages, vpn, UNCACHED) &&
		    apply_pte_op(set, vpn, page, PTE_OP_QUERY))
			continue;
		if (check->lost_pages < check->room)
			lost[check->lost_pages] = vpn << PAGE_SHIFT;
		check->lost_pages++;
	}
	mutex_unlock(&set->pte_lock);
	mutex_unlock(&set->lock);
}

static struct uncached_set *uncached_set_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct uncached_set, notifier);
}

/* Makes pages cacheable again before the kernel changes their PTEs. */
static int uncached_set_invalidate_start(struct mmu_notifier *notifier,
					 const struct mmu_notifier_range *range)
{
	bool may_block = mmu_notifier_range_blockable(range);
	struct uncached_set *set = uncached_set_of(notifier);

	if (range->start >= range->end)
		return 0;
	if (may_block)
		mutex_lock(&set->pte_lock);
	else if (!mutex_trylock(&set->pte_lock))
		return -EAGAIN;
	restore_ptes(set, range->start >> PAGE_SHIFT, (range->end - 1) >> PAGE_SHIFT, may_block);
	mutex_unlock(&set->pte_lock);
	return 0;
}

/* Releases every page when the address space exits, before its page tables are freed. */
static void uncached_set_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	release_all(uncached_set_of(notifier));
}

static struct mmu_notifier *uncached_set_alloc(struct mm_struct *mm)
{
	struct uncached_set *set = kzalloc(sizeof(*set), GFP_KERNEL);

	if (!set)
		return ERR_PTR(-ENOMEM);
	mutex_init(&set->lock);
	mutex_init(&set->pte_lock);
	xa_init(&set->pages);
	return &set->notifier;
}

static void uncached_set_free(struct mmu_notifier *notifier)
{
	kfree(uncached_set_of(notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_start = uncached_set_invalidate_start,
	.release = uncached_set_mm_release,
	.alloc_notifier = uncached_set_alloc,
	.free_notifier = uncached_set_free,
};

struct uncached_set *uncached_set_acquire(struct mm_struct *mm)
{
	struct mmu_notifier *notifier = mmu_notifier_get(&notifier_ops, mm);

	if (IS_ERR(notifier))
		return ERR_CAST(notifier);
	if (atomic_xchg(&uncached_set_of(notifier)->owned, true)) {
		mmu_notifier_put(notifier);
		return ERR_PTR(-EBUSY);
	}
	return uncached_set_of(notifier);
}

void uncached_set_release(struct uncached_set *set)
{
	release_all(set);
	atomic_set_release(&set->owned, false);
	mmu_notifier_put(&set->notifier);
}

bool uncached_set_is_for(const struct uncached_set *set, const struct mm_struct *mm)
{
	return set->notifier.mm == mm;
}

bool uncached_set_is_empty(struct uncached_set *set)
{
	return xa_empty(&set->pages);
}

void uncached_set_synchronize(void)
{
	mmu_notifier_synchronize();
}
