// SPDX-License-Identifier: GPL-2.0
/*
 * A page is made private by a forced write fault, migrated, and pinned. The pin keeps it from
 * compaction, swap and NUMA balancing, and makes fork() give the child a copy, so that the parent
 * never leaves the frame. It is not FOLL_LONGTERM, which would move the page out of a reusable
 * region: that region is the pool's, and waits for nothing.
 */
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "place.h"
#include "pool_allocation.h"

#define BATCH_PAGES 128
/* Others take a reference on a page for a moment, or lock it. */
#define TRIES 5

struct batch {
	struct pool_allocation *allocation;
	struct migrate_vma migration;
	unsigned long sources[BATCH_PAGES], destinations[BATCH_PAGES];
	u8 *outcomes;
	unsigned int count;
};

/* Returns the page, an error that ends the request, or NULL. */
static struct page *pin_private(struct batch *batch, unsigned int index)
{
	struct vm_area_struct *vma = batch->migration.vma;
	struct page *page;
	long pinned = compat_pin_pages(vma->vm_mm, batch->migration.start + index * PAGE_SIZE, 1,
				       FOLL_WRITE | FOLL_FORCE, &page);

	if (pinned == -EINTR || pinned == -ENOMEM)
		return ERR_PTR(pinned);
	return pinned == 1 ? page : NULL;
}

/* Returns how many pages have yet to move. */
static int fault_in(struct batch *batch)
{
	unsigned int i;
	int left = 0;

	for (i = 0; i < batch->count; i++) {
		struct page *page;

		if (batch->outcomes[i] != KPROFILER_NOT_MOVED)
			continue;
		page = pin_private(batch, i);
		if (IS_ERR(page))
			return PTR_ERR(page);
		if (!page)
			continue;
		if (xa_get_mark(&batch->allocation->pages, page_to_pfn(page),
				POOL_ALLOCATION_PINNED))
			batch->outcomes[i] = KPROFILER_MOVED;
		else
			left++;
		unpin_user_page(page);
	}
	return left;
}

static void copy_out(struct batch *batch, unsigned int index)
{
	struct page *source = migrate_pfn_to_page(batch->sources[index]), *page;
	struct pool_allocation *allocation = batch->allocation;
	long frame;

	if (batch->outcomes[index] != KPROFILER_NOT_MOVED || !source || !PageAnon(source) ||
	    !(batch->sources[index] & MIGRATE_PFN_MIGRATE))
		return;
	frame = pool_take_frame(allocation->pool);
	if (frame < 0) {
		batch->outcomes[index] = KPROFILER_NO_ROOM;
		return;
	}
	page = pool_thaw(frame);
	if (xa_insert(&allocation->pages, frame, page, GFP_KERNEL)) {
		pool_add_frame(allocation->pool, frame);
		return;
	}

	/* Migration consumes this reference and the lock, whether it succeeds or not. */
	get_page(page);
	lock_page(page);
	copy_highpage(page, source);
	/* If it holds code, the kernel then updates the instruction cache when it maps the page. */
	flush_dcache_page(page);
	batch->destinations[index] = migrate_pfn(frame);
}

static void pin_in_place(struct batch *batch, unsigned int index)
{
	struct page *page = migrate_pfn_to_page(batch->destinations[index]), *mapped;
	struct pool_allocation *allocation = batch->allocation;

	if (!page)
		return;
	if (!(batch->sources[index] & MIGRATE_PFN_MIGRATE)) {
		xa_erase(&allocation->pages, page_to_pfn(page));
		pool_add_frame(allocation->pool, page_to_pfn(page));
		return;
	}
	/* If a thread has discarded the page since, its frame comes back with the others. */
	mapped = pin_private(batch, index);
	if (mapped == page) {
		xa_set_mark(&allocation->pages, page_to_pfn(page), POOL_ALLOCATION_PINNED);
		batch->outcomes[index] = KPROFILER_MOVED;
	} else if (!IS_ERR_OR_NULL(mapped)) {
		unpin_user_page(mapped);
	}
}

static int migrate(struct batch *batch)
{
	struct migrate_vma *migration = &batch->migration;
	unsigned int i;
	int err;

	migration->end = migration->start + batch->count * PAGE_SIZE;
	memset(batch->destinations, 0, sizeof(batch->destinations));
	err = migrate_vma_setup(migration);
	if (err)
		return err;
	for (i = 0; i < migration->npages; i++)
		copy_out(batch, i);
	migrate_vma_pages(migration);
	migrate_vma_finalize(migration);
	for (i = 0; i < migration->npages; i++)
		pin_in_place(batch, i);
	return 0;
}

static int place_range(struct batch *batch, const struct kprofiler_range *range)
{
	const unsigned long end = range->start + range->bytes;
	struct migrate_vma *migration = &batch->migration;
	int err = 0, tries;

	for (migration->start = range->start; migration->start < end && !err;
	     migration->start += batch->count * PAGE_SIZE) {
		batch->count =
			min_t(unsigned long, (end - migration->start) / PAGE_SIZE, BATCH_PAGES);
		for (tries = 0; tries < TRIES && !err; tries++) {
			err = fault_in(batch);
			if (err <= 0)
				break;
			if (tries) {
				pool_drain_batches();
				schedule_timeout_killable(1);
			}
			err = migrate(batch);
			cond_resched();
		}
		batch->outcomes += batch->count;
	}
	return err;
}

static int place_ranges(struct batch *batch, struct mm_struct *mm, struct page_request *request)
{
	int err = mmap_read_lock_killable(mm);
	u32 i;

	if (err)
		return err;
	err = request_check_mappings(request, mm);
	for (i = 0; i < request->head.count && !err; i++) {
		batch->migration.vma = vma_lookup(mm, request->ranges[i].start);
		err = place_range(batch, &request->ranges[i]);
	}
	mmap_read_unlock(mm);
	return err;
}

int place_pages(struct pool *pool, struct mm_struct *mm, struct page_request *request, u8 *outcomes)
{
	struct batch *batch;
	int err;

	/* The first test lets the compiler drop the calls that would not link. */
	if (!COMPAT_HAS_MIGRATION || pool_obstacle(pool) != KPROFILER_OBSTACLE_NONE)
		return -EOPNOTSUPP;
	batch = kzalloc(sizeof(*batch), GFP_KERNEL);
	if (!batch)
		return -ENOMEM;
	batch->outcomes = outcomes;
	batch->migration.src = batch->sources;
	batch->migration.dst = batch->destinations;
	batch->migration.flags = MIGRATE_VMA_SELECT_SYSTEM;

	batch->allocation = pool_allocation_lock(mm, pool);
	err = PTR_ERR_OR_ZERO(batch->allocation);
	if (!err) {
		err = place_ranges(batch, mm, request);
		pool_allocation_unlock(batch->allocation);
	}
	kfree(batch);
	return err;
}
