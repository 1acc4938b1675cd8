// SPDX-License-Identifier: GPL-2.0
/*
 * Each page is made private by a forced write fault, then migrated, then pinned. The pin protects
 * it from compaction, swap and NUMA balancing, and makes fork() give the child a copy, so the
 * parent keeps the frame. FOLL_LONGTERM is not used, because it would migrate the page out of a CMA
 * area. A long pin does no harm there, since the pool owns that memory and no other allocation
 * waits for it.
 */
#include <linux/highmem.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "compat.h"
#include "place.h"
#include "pool_allocation.h"

/* The most pages for one migrate_vma_setup() call. */
#define BATCH_PAGES 128
/* Attempts for each batch. Migration fails while someone briefly references or locks a page. */
#define MIGRATE_TRIES 5

struct batch {
	struct pool_allocation *allocation;
	struct migrate_vma migration;
	unsigned long sources[BATCH_PAGES], destinations[BATCH_PAGES];
	u8 *outcomes;
	unsigned int count;
};

/*
 * Pins page @index of the batch. Returns the page, NULL if it cannot be pinned, or an ERR_PTR()
 * that aborts the request. Before Linux 5.19, FOLL_WRITE in @flags copies even a private page of a
 * read-only mapping if the pool has a reference on it, so that flag is not for a page in the pool.
 */
static struct page *pin_page(struct batch *batch, unsigned int index, unsigned int flags)
{
	struct vm_area_struct *vma = batch->migration.vma;
	struct page *page;
	long pinned = compat_pin_pages(vma->vm_mm, batch->migration.start + index * PAGE_SIZE, 1,
				       flags | FOLL_FORCE, &page);

	if (pinned == -EINTR || pinned == -ENOMEM)
		return ERR_PTR(pinned);
	return pinned == 1 ? page : NULL;
}

static bool is_placed(struct batch *batch, unsigned int index)
{
	struct page *page = pin_page(batch, index, 0);
	bool placed;

	if (IS_ERR_OR_NULL(page))
		return false;
	placed = xa_get_mark(&batch->allocation->pages, page_to_pfn(page), POOL_ALLOCATION_PINNED);
	unpin_user_page(page);
	return placed;
}

/* Faults in the unmoved pages of the batch. Returns how many need migrating, or an error. */
static int fault_in(struct batch *batch)
{
	unsigned int i;
	int remaining = 0;

	for (i = 0; i < batch->count; i++) {
		struct page *page;

		if (batch->outcomes[i] == KPROFILER_NOT_MOVED && is_placed(batch, i))
			batch->outcomes[i] = KPROFILER_MOVED;
		if (batch->outcomes[i] != KPROFILER_NOT_MOVED)
			continue;
		page = pin_page(batch, i, FOLL_WRITE);
		if (IS_ERR(page))
			return PTR_ERR(page);
		if (!page)
			continue;
		remaining++;
		unpin_user_page(page);
	}
	return remaining;
}

/* Takes a pool frame as the destination of page @index, and copies the page into it. */
static void alloc_and_copy(struct batch *batch, unsigned int index)
{
	struct page *source = migrate_pfn_to_page(batch->sources[index]), *page;
	struct pool_allocation *allocation = batch->allocation;
	long frame;

	if (batch->outcomes[index] != KPROFILER_NOT_MOVED || !source || !PageAnon(source) ||
	    !(batch->sources[index] & MIGRATE_PFN_MIGRATE))
		return;
	/* A page can be mapped while it is written to swap, and migrating it then is a BUG(). */
	if (PageWriteback(source))
		return;
	frame = pool_take_frame(allocation->pool);
	if (frame < 0) {
		batch->outcomes[index] = KPROFILER_NO_ROOM;
		return;
	}
	page = pool_unfreeze_frame(frame);
	if (xa_insert(&allocation->pages, frame, page, GFP_KERNEL)) {
		pool_add_frame(allocation->pool, frame);
		return;
	}

	/* Migration consumes this reference and the lock, whether it succeeds or not. */
	get_page(page);
	lock_page(page);
	copy_highpage(page, source);
	/* This makes the kernel sync the instruction cache if it maps the page as code. */
	flush_dcache_page(page);
	batch->destinations[index] = migrate_pfn(frame);
}

/* Pins page @index in its new frame, or frees that frame if the migration failed. */
static void pin_migrated(struct batch *batch, unsigned int index)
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
	/* If a thread has discarded the page meanwhile, its frame is returned at exit. */
	mapped = pin_page(batch, index, 0);
	if (mapped == page) {
		xa_set_mark(&allocation->pages, page_to_pfn(page), POOL_ALLOCATION_PINNED);
		batch->outcomes[index] = KPROFILER_MOVED;
	} else if (!IS_ERR_OR_NULL(mapped)) {
		unpin_user_page(mapped);
	}
}

static int migrate_batch(struct batch *batch)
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
		alloc_and_copy(batch, i);
	migrate_vma_pages(migration);
	migrate_vma_finalize(migration);
	for (i = 0; i < migration->npages; i++)
		pin_migrated(batch, i);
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
		for (tries = 0; tries < MIGRATE_TRIES && !err; tries++) {
			err = fault_in(batch);
			if (err <= 0)
				break;
			if (tries) {
				pool_drain_lru();
				schedule_timeout_killable(1);
			}
			err = migrate_batch(batch);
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
		batch->migration.vma = compat_vma_lookup(mm, request->ranges[i].start);
		err = place_range(batch, &request->ranges[i]);
	}
	mmap_read_unlock(mm);
	return err;
}

int place_pages(struct pool *pool, struct mm_struct *mm, struct page_request *request, u8 *outcomes)
{
	struct batch *batch;
	int err;

	/* The constant test lets the compiler drop calls to migrate_vma_*() that cannot link. */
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
