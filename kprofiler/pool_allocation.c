// SPDX-License-Identifier: GPL-2.0
/*
 * The MMU notifier tells of an address space's end while its pages are still mapped, so a worker
 * returns them afterwards. Until then the borrower keeps the module loaded.
 */
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "pool_allocation.h"

struct pool_mm {
	struct mmu_notifier notifier;
	struct mutex lock; /* for @allocations and their pages, while the address space lives */
	struct list_head allocations;
	struct llist_node ended;
};

static LLIST_HEAD(ended);
static DEFINE_MUTEX(settle_lock);

static void settle_later(struct work_struct *work)
{
	pool_allocation_settle_ended();
}

static DECLARE_DELAYED_WORK(settler, settle_later);

static void queue_ended(struct pool_mm *pool_mm)
{
	llist_add(&pool_mm->ended, &ended);
	queue_delayed_work(system_unbound_wq, &settler, 1);
}

/* Returns whether the whole loan is back. */
static bool settle_allocation(struct pool_allocation *allocation)
{
	unsigned long frame;
	struct page *page;

	xa_for_each(&allocation->pages, frame, page) {
		if (page_mapped(page))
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

static void settle(struct pool_mm *pool_mm)
{
	struct pool_allocation *allocation, *next;

	list_for_each_entry_safe(allocation, next, &pool_mm->allocations, link) {
		if (!settle_allocation(allocation)) {
			queue_ended(pool_mm);
			return;
		}
		list_del(&allocation->link);
		pool_put(allocation->pool);
		kfree(allocation);
	}
	mmu_notifier_put(&pool_mm->notifier);
	module_put(THIS_MODULE);
}

void pool_allocation_settle_ended(void)
{
	struct pool_mm *pool_mm, *next;

	mutex_lock(&settle_lock);
	llist_for_each_entry_safe(pool_mm, next, llist_del_all(&ended), ended)
		settle(pool_mm);
	mutex_unlock(&settle_lock);
}

static struct pool_mm *pool_mm_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct pool_mm, notifier);
}

static void before_exit(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	if (!list_empty(&pool_mm_of(notifier)->allocations))
		queue_ended(pool_mm_of(notifier));
}

static struct mmu_notifier *alloc_pool_mm(struct mm_struct *mm)
{
	struct pool_mm *pool_mm = kzalloc(sizeof(*pool_mm), GFP_KERNEL);

	if (!pool_mm)
		return ERR_PTR(-ENOMEM);
	mutex_init(&pool_mm->lock);
	INIT_LIST_HEAD(&pool_mm->allocations);
	return &pool_mm->notifier;
}

static void free_pool_mm(struct mmu_notifier *notifier)
{
	kfree(pool_mm_of(notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.release = before_exit,
	.alloc_notifier = alloc_pool_mm,
	.free_notifier = free_pool_mm,
};

static struct pool_allocation *find_or_add(struct pool_mm *pool_mm, struct pool *pool)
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
	allocation = find_or_add(pool_mm, pool);
	if (IS_ERR(allocation))
		mutex_unlock(&pool_mm->lock);

	/* The first loan keeps its reference on the notifier, until all are settled. */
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
	cancel_delayed_work_sync(&settler);
	mmu_notifier_synchronize();
}
