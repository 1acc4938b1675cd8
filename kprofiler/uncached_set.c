// SPDX-License-Identifier: GPL-2.0
/*
 * A held page is private to its process and pinned, so that nobody else maps or reuses its frame.
 *
 * The rest of the kernel knows nothing of the attribute: it would move an uncached entry in
 * mremap(), reset it without cache maintenance in mprotect(), or copy the page through a cached
 * alias in fork(). So an MMU notifier gives a page its cache back before anything touches its
 * entry, and the page counts as lost. It follows that the page table of a page that is marked
 * UNCACHED exists and maps no huge page, and can be walked without the mmap lock.
 *
 * Lock order: hold->lock, the mmap lock, hold->pte_lock, the page table lock. Reclaim calls the
 * notifier, so nothing allocates under pte_lock.
 */
#include <linux/mmu_notifier.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "compat.h"
#include "memattr.h"
#include "uncached_set.h"

#define BATCH_PAGES 128
#define UNCACHED XA_MARK_0

struct batch {
	struct page *pages[BATCH_PAGES];
	unsigned long numbers[BATCH_PAGES]; /* address >> PAGE_SHIFT */
	unsigned int count;
};

struct uncached_set {
	struct mmu_notifier notifier;
	atomic_t taken;

	struct mutex lock; /* for the entries of @pages, @count and @batch */
	struct mutex pte_lock; /* for the marks of @pages, and their page table entries */
	struct xarray pages; /* by page number */
	unsigned long count;
	struct batch batch; /* here, so that letting go needs no memory */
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

enum visit_op {
	VISIT_LOOK,
	VISIT_UNCACHE,
	VISIT_RESTORE,
};

struct visit {
	struct mm_struct *mm;
	struct page *page;
	enum visit_op op;
	bool uncached;
};

static int visit_pte(pte_t *ptep, unsigned long address, void *data)
{
	struct visit *visit = data;
	pte_t pte = ptep_get(ptep);

	if (!pte_present(pte) || pte_pfn(pte) != page_to_pfn(visit->page))
		return 0;
	if (visit->op != VISIT_LOOK)
		memattr_set_pte(visit->mm, address, ptep, visit->op == VISIT_UNCACHE);
	visit->uncached = memattr_pte_is_uncached(ptep_get(ptep));
	return 0;
}

/* Returns whether @page is mapped at page @number, and uncached, afterwards. */
static bool visit_page(struct uncached_set *set, unsigned long number, struct page *page,
		       enum visit_op op)
{
	struct visit visit = { set->notifier.mm, page, op };

	lockdep_assert_held(&set->pte_lock);
	apply_to_existing_page_range(visit.mm, number << PAGE_SHIFT, PAGE_SIZE, visit_pte, &visit);
	return visit.uncached;
}

static void restore_entries(struct uncached_set *set, unsigned long first, unsigned long last,
			    bool may_block)
{
	unsigned long number = first;
	bool changed = false;
	struct page *page;

	while ((page = xa_find(&set->pages, &number, last, UNCACHED))) {
		visit_page(set, number, page, VISIT_RESTORE);
		xa_clear_mark(&set->pages, number, UNCACHED);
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

static void return_batch(struct uncached_set *set)
{
	struct batch *batch = &set->batch;

	if (!batch->count)
		return;
	memattr_return_frames(batch->pages, batch->count);
	set->count -= batch->count;
	atomic_long_sub(batch->count, &total_pages);
	unpin_batch(batch);
	cond_resched();
}

/* Leaves the last few in the batch, for return_batch(). */
static void let_go(struct uncached_set *set, unsigned long first, unsigned long last)
{
	struct batch *batch = &set->batch;
	unsigned long number;
	struct page *page;

	mutex_lock(&set->pte_lock);
	restore_entries(set, first, last, true);
	mutex_unlock(&set->pte_lock);

	xa_for_each_range(&set->pages, number, page, first, last) {
		xa_erase(&set->pages, number);
		batch->pages[batch->count++] = page;
		if (batch->count == BATCH_PAGES)
			return_batch(set);
	}
}

static unsigned long first_page(const struct kprofiler_range *range)
{
	return range->start >> PAGE_SHIFT;
}

static unsigned long last_page(const struct kprofiler_range *range)
{
	return (range->start + range->bytes - 1) >> PAGE_SHIFT;
}

static void let_go_of_ranges(struct uncached_set *set, const struct page_request *request)
{
	u32 i;

	for (i = 0; i < request->head.count; i++) {
		let_go(set, first_page(&request->ranges[i]), last_page(&request->ranges[i]));
		cond_resched();
	}
	return_batch(set);
}

void uncached_set_restore(struct uncached_set *set, const struct page_request *request)
{
	mutex_lock(&set->lock);
	let_go_of_ranges(set, request);
	mutex_unlock(&set->lock);
}

static void restore_all(struct uncached_set *set)
{
	mutex_lock(&set->lock);
	let_go(set, 0, ULONG_MAX);
	return_batch(set);
	mutex_unlock(&set->lock);
}

static int record_batch(struct uncached_set *set)
{
	struct batch *batch = &set->batch;
	unsigned int i;
	int err = 0;

	for (i = 0; i < batch->count && !err; i++)
		err = xa_insert(&set->pages, batch->numbers[i], batch->pages[i], GFP_KERNEL);
	if (!err)
		err = memattr_claim_frames(batch->pages, batch->count);
	while (err && i--)
		xa_erase(&set->pages, batch->numbers[i]);
	return err;
}

/* Takes over the pins of the batch, unless it fails. */
static int uncache_batch(struct uncached_set *set)
{
	struct batch *batch = &set->batch;
	unsigned int i;
	int err;

	if (!batch->count)
		return 0;
	err = record_batch(set);
	if (err)
		return err;

	/* A page that reclaim has unmapped since it was pinned starts out as lost. */
	mutex_lock(&set->pte_lock);
	for (i = 0; i < batch->count; i++) {
		if (visit_page(set, batch->numbers[i], batch->pages[i], VISIT_UNCACHE))
			xa_set_mark(&set->pages, batch->numbers[i], UNCACHED);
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
	 * A forced write gives even code a frame of its own. There is no FOLL_LONGTERM, which would
	 * move the page out of the memory that is being measured; a pin lasts for one call.
	 */
	const unsigned int flags = FOLL_WRITE | FOLL_FORCE | FOLL_SPLIT_PMD;
	const struct kprofiler_range *range = &request->ranges[index];
	unsigned long number = first_page(range);
	struct batch *batch = &set->batch;
	int err = 0;

	while (!err && number <= last_page(range)) {
		unsigned long wanted = min_t(unsigned long, last_page(range) - number + 1,
					     BATCH_PAGES - batch->count);
		long pinned = compat_pin_pages(set->notifier.mm, number << PAGE_SHIFT, wanted,
					       flags, batch->pages + batch->count);

		if (!pinned || pinned == -EFAULT)
			return request_refuse(request, index, KPROFILER_REFUSED_UNMAPPED);
		if (pinned < 0)
			return pinned;
		while (pinned--)
			batch->numbers[batch->count++] = number++;
		if (batch->count == BATCH_PAGES)
			err = uncache_batch(set);
	}
	return err;
}

static int check_not_held(struct uncached_set *set, struct page_request *request)
{
	u32 i;

	for (i = 0; i < request->head.count; i++) {
		unsigned long number = first_page(&request->ranges[i]);

		if (xa_find(&set->pages, &number, last_page(&request->ranges[i]), XA_PRESENT))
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
		let_go_of_ranges(set, request);
	}
	return err;
}

int uncached_set_uncache(struct uncached_set *set, struct page_request *request)
{
	struct mm_struct *mm = set->notifier.mm;
	int err;

	mutex_lock(&set->lock);
	/* For writing, so that no madvise() can be between its notifier and its work. */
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
	unsigned long number;
	struct page *page;

	mutex_lock(&set->lock);
	mutex_lock(&set->pte_lock);
	check->held_pages = set->count;
	xa_for_each(&set->pages, number, page) {
		cond_resched();
		if (xa_get_mark(&set->pages, number, UNCACHED) &&
		    visit_page(set, number, page, VISIT_LOOK))
			continue;
		if (check->lost_pages < check->room)
			lost[check->lost_pages] = number << PAGE_SHIFT;
		check->lost_pages++;
	}
	mutex_unlock(&set->pte_lock);
	mutex_unlock(&set->lock);
}

static struct uncached_set *uncached_set_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct uncached_set, notifier);
}

static int before_change(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	bool may_block = mmu_notifier_range_blockable(range);
	struct uncached_set *set = uncached_set_of(notifier);

	if (range->start >= range->end)
		return 0;
	if (may_block)
		mutex_lock(&set->pte_lock);
	else if (!mutex_trylock(&set->pte_lock))
		return -EAGAIN;
	restore_entries(set, range->start >> PAGE_SHIFT, (range->end - 1) >> PAGE_SHIFT, may_block);
	mutex_unlock(&set->pte_lock);
	return 0;
}

/* The process has ended, and its page tables are about to go. */
static void before_exit(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	restore_all(uncached_set_of(notifier));
}

static struct mmu_notifier *alloc_set(struct mm_struct *mm)
{
	struct uncached_set *set = kzalloc(sizeof(*set), GFP_KERNEL);

	if (!set)
		return ERR_PTR(-ENOMEM);
	mutex_init(&set->lock);
	mutex_init(&set->pte_lock);
	xa_init(&set->pages);
	return &set->notifier;
}

static void free_set(struct mmu_notifier *notifier)
{
	kfree(uncached_set_of(notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_start = before_change,
	.release = before_exit,
	.alloc_notifier = alloc_set,
	.free_notifier = free_set,
};

struct uncached_set *uncached_set_take(struct mm_struct *mm)
{
	struct mmu_notifier *notifier = mmu_notifier_get(&notifier_ops, mm);

	if (IS_ERR(notifier))
		return ERR_CAST(notifier);
	if (atomic_xchg(&uncached_set_of(notifier)->taken, true)) {
		mmu_notifier_put(notifier);
		return ERR_PTR(-EBUSY);
	}
	return uncached_set_of(notifier);
}

void uncached_set_drop(struct uncached_set *set)
{
	restore_all(set);
	atomic_set_release(&set->taken, false);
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
