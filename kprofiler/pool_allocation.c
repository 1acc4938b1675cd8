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

struct borrower {
	struct mmu_notifier notifier;
	struct mutex lock; /* for @loans and their pages, while the address space lives */
	struct list_head loans;
	struct llist_node ended;
};

static LLIST_HEAD(ended);
static DEFINE_MUTEX(settle_lock);

static void settle_later(struct work_struct *work)
{
	loan_settle_ended();
}

static DECLARE_DELAYED_WORK(settler, settle_later);

static void queue_ended(struct borrower *borrower)
{
	llist_add(&borrower->ended, &ended);
	queue_delayed_work(system_unbound_wq, &settler, 1);
}

/* Returns whether the whole loan is back. */
static bool settle_loan(struct loan *loan)
{
	unsigned long frame;
	struct page *page;

	xa_for_each(&loan->pages, frame, page) {
		if (page_mapped(page))
			break;
		if (xa_get_mark(&loan->pages, frame, LOAN_PINNED))
			unpin_user_page(page);
		xa_erase(&loan->pages, frame);
		pool_return_page(loan->pool, page);
		cond_resched();
	}
	pool_reclaim(loan->pool);
	return xa_empty(&loan->pages);
}

static void settle(struct borrower *borrower)
{
	struct loan *loan, *next;

	list_for_each_entry_safe(loan, next, &borrower->loans, link) {
		if (!settle_loan(loan)) {
			queue_ended(borrower);
			return;
		}
		list_del(&loan->link);
		pool_put(loan->pool);
		kfree(loan);
	}
	mmu_notifier_put(&borrower->notifier);
	module_put(THIS_MODULE);
}

void loan_settle_ended(void)
{
	struct borrower *borrower, *next;

	mutex_lock(&settle_lock);
	llist_for_each_entry_safe(borrower, next, llist_del_all(&ended), ended)
		settle(borrower);
	mutex_unlock(&settle_lock);
}

static struct borrower *borrower_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct borrower, notifier);
}

static void before_exit(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	if (!list_empty(&borrower_of(notifier)->loans))
		queue_ended(borrower_of(notifier));
}

static struct mmu_notifier *alloc_borrower(struct mm_struct *mm)
{
	struct borrower *borrower = kzalloc(sizeof(*borrower), GFP_KERNEL);

	if (!borrower)
		return ERR_PTR(-ENOMEM);
	mutex_init(&borrower->lock);
	INIT_LIST_HEAD(&borrower->loans);
	return &borrower->notifier;
}

static void free_borrower(struct mmu_notifier *notifier)
{
	kfree(borrower_of(notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.release = before_exit,
	.alloc_notifier = alloc_borrower,
	.free_notifier = free_borrower,
};

static struct loan *find_or_add(struct borrower *borrower, struct pool *pool)
{
	struct loan *loan;

	list_for_each_entry(loan, &borrower->loans, link) {
		if (loan->pool == pool)
			return loan;
	}
	loan = kzalloc(sizeof(*loan), GFP_KERNEL);
	if (!loan)
		return ERR_PTR(-ENOMEM);
	pool_get(pool);
	loan->pool = pool;
	loan->borrower = borrower;
	xa_init(&loan->pages);
	list_add(&loan->link, &borrower->loans);
	return loan;
}

struct loan *loan_lock(struct mm_struct *mm, struct pool *pool)
{
	struct mmu_notifier *notifier = mmu_notifier_get(&notifier_ops, mm);
	struct borrower *borrower;
	struct loan *loan;
	bool first;

	if (IS_ERR(notifier))
		return ERR_CAST(notifier);
	borrower = borrower_of(notifier);
	mutex_lock(&borrower->lock);
	first = list_empty(&borrower->loans);
	loan = find_or_add(borrower, pool);
	if (IS_ERR(loan))
		mutex_unlock(&borrower->lock);

	/* The first loan keeps its reference on the notifier, until all are settled. */
	if (first && !IS_ERR(loan))
		__module_get(THIS_MODULE);
	else
		mmu_notifier_put(notifier);
	return loan;
}

void loan_unlock(struct loan *loan)
{
	mutex_unlock(&loan->borrower->lock);
}

void loan_synchronize(void)
{
	cancel_delayed_work_sync(&settler);
	mmu_notifier_synchronize();
}
