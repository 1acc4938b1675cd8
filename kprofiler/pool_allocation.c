// SPDX-License-Identifier: GPL-2.0
/*
 * The MMU notifier's release callback runs while the pages of the exiting address space are still
 * mapped, so a work item returns them later. Until then the pool_mm holds a reference on the
 * module.
 */
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "pool_allocation.h"

/* The state of an address space that has pool frames. */
struct pool_mm {
	struct mmu_notifier notifier;
	struct mutex lock; /* protects @allocations and their pages until the mm exits */
	struct list_head allocations;
	struct llist_node exited_node; /* entry in exited_mms */
};

static LLIST_HEAD(exited_mms);
static DEFINE_MUTEX(reap_lock);

static void reap_work_fn(struct work_struct *work)
{
	pool_allocation_reap();
}

static DECLARE_DELAYED_WORK(reap_work, reap_work_fn);

static void queue_reap(struct pool_mm *pool_mm)
{
	llist_add(&pool_mm->exited_node, &exited_mms);
	queue_delayed_work(system_dfl_wq, &reap_work, 1);
}

/* Gives pages back to the pool until one is still mapped. Returns true if none are left. */
static bool return_pages(struct pool_allocation *allocation)
{
	unsigned long frame;
	struct page *page;

	xa_for_each(&allocation->pages, frame, page) {
		if (compat_page_mapped(page))
			break;
		if (xa_get_mark(&allocation->pages, frame, POOL_ALLOCATION_PINNED))
			unpin_user_page(page);
		xa_erase(&allocation->pages, frame);
		pool_return_page(allocation->pool, page);
		cond_resched();
	}
	pool_reclaim(allocation->pool);
	return xa_empty(&allocation->pages);
}

/* Frees the allocations of an exited address space, or requeues it if pages are still mapped. */
static void reap_pool_mm(struct pool_mm *pool_mm)
{
	struct pool_allocation *allocation, *next;

	list_for_each_entry_safe(allocation, next, &pool_mm->allocations, link) {
		if (!return_pages(allocation)) {
			queue_reap(pool_mm);
			return;
		}
		list_del(&allocation->link);
		pool_put(allocation->pool);
		kfree(allocation);
	}
	mmu_notifier_put(&pool_mm->notifier);
	module_put(THIS_MODULE);
}

void pool_allocation_reap(void)
{
	struct pool_mm *pool_mm, *next;

	mutex_lock(&reap_lock);
	llist_for_each_entry_safe(pool_mm, next, llist_del_all(&exited_mms), exited_node)
		reap_pool_mm(pool_mm);
	mutex_unlock(&reap_lock);
}

static struct pool_mm *pool_mm_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct pool_mm, notifier);
}

static void pool_mm_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	if (!list_empty(&pool_mm_of(notifier)->allocations))
		queue_reap(pool_mm_of(notifier));
}

static struct mmu_notifier *pool_mm_alloc(struct mm_struct *mm)
{
	struct pool_mm *pool_mm = kzalloc(sizeof(*pool_mm), GFP_KERNEL);

	if (!pool_mm)
		return ERR_PTR(-ENOMEM);
	mutex_init(&pool_mm->lock);
	INIT_LIST_HEAD(&pool_mm->allocations);
	return &pool_mm->notifier;
}

static void pool_mm_free(struct mmu_notifier *notifier)
{
	kfree(pool_mm_of(notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.release = pool_mm_release,
	.alloc_notifier = pool_mm_alloc,
	.free_notifier = pool_mm_free,
};

static struct pool_allocation *find_or_add_allocation(struct pool_mm *pool_mm, struct pool *pool)
{
	struct pool_allocation *allocation;

	list_for_each_entry(allocation, &pool_mm->allocations, link) {
		if (allocation->pool == pool)
			return allocation;
	}
	allocation = kzalloc(sizeof(*allocation), GFP_KERNEL);
	if (!allocation)
		return ERR_PTR(-ENOMEM);
	pool_get(pool);
	allocation->pool = pool;
	allocation->pool_mm = pool_mm;
	xa_init(&allocation->pages);
	list_add(&allocation->link, &pool_mm->allocations);
	return allocation;
}

struct pool_allocation *pool_allocation_lock(struct mm_struct *mm, struct pool *pool)
{
	struct mmu_notifier *notifier = mmu_notifier_get(&notifier_ops, mm);
	struct pool_mm *pool_mm;
	struct pool_allocation *allocation;
	bool first;

	if (IS_ERR(notifier))
		return ERR_CAST(notifier);
	pool_mm = pool_mm_of(notifier);
	mutex_lock(&pool_mm->lock);
	first = list_empty(&pool_mm->allocations);
	allocation = find_or_add_allocation(pool_mm, pool);
	if (IS_ERR(allocation))
		mutex_unlock(&pool_mm->lock);

	/* The first allocation keeps the notifier and the module until reap_pool_mm(). */
	if (first && !IS_ERR(allocation))
		__module_get(THIS_MODULE);
	else
		mmu_notifier_put(notifier);
	return allocation;
}

void pool_allocation_unlock(struct pool_allocation *allocation)
{
	mutex_unlock(&allocation->pool_mm->lock);
}

void pool_allocation_synchronize(void)
{
	cancel_delayed_work_sync(&reap_work);
	mmu_notifier_synchronize();
}
