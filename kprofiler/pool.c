// SPDX-License-Identifier: GPL-2.0
/*
 * A frame that has been a process's anonymous memory is on the LRU and charged to a cgroup, and
 * only freeing it undoes that. So such a frame goes through the page allocator, and is taken
 * out again at once. Reserved frames must never get there, and need the kernel's folio_take_back().
 */
#include <linux/ioport.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "colors.h"
#include "compat.h"
#include "pool.h"

/* To gen_pool 0 means failure, and some boards have RAM at frame 0. */
static unsigned long unit_of(unsigned long frame)
{
	return frame + 1;
}

static unsigned long frame_of(unsigned long unit)
{
	return unit - 1;
}

/* On a frame that is away, while the pool still has a reference on it. */
#define REFERENCED XA_MARK_0

static DEFINE_MUTEX(pools_lock);
static LIST_HEAD(pools);

struct pool *pool_new(const char *name, enum kprofiler_pool_kind kind)
{
	struct pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);

	if (!pool)
		return NULL;
	pool->frames = gen_pool_create(0, NUMA_NO_NODE);
	if (!pool->frames) {
		kfree(pool);
		return NULL;
	}
	strscpy(pool->name, name, sizeof(pool->name));
	pool->kind = kind;
	kref_init(&pool->ref);
	mutex_init(&pool->lock);
	xa_init(&pool->outstanding);
	return pool;
}

/* A chunk for each run of one color would make every operation walk a very long list. */
int pool_cover(struct pool *pool, unsigned long first, unsigned long count)
{
	int err = gen_pool_add(pool->frames, unit_of(first), count, NUMA_NO_NODE);

	/* Only the new chunk has anything free. */
	if (!err)
		gen_pool_alloc(pool->frames, count);
	return err;
}

bool pool_covers(struct pool *pool, unsigned long frame)
{
	return gen_pool_has_addr(pool->frames, unit_of(frame), 1);
}

/*
 * No frame can be claimed in a pageblock that has one in use by the kernel, which is how a frame
 * with a reference looks. So the pool's own frames have none, and PG_private tells them from free
 * ones.
 */
static void freeze(struct pool *pool, unsigned long frame)
{
	if (pool->kind != KPROFILER_POOL_COLORS && pool->kind != KPROFILER_POOL_MANAGED)
		return;
	/* This fails only while a scan of memory looks at the page, and then costs a later claim.
	 */
	if (page_ref_freeze(pfn_to_page(frame), 1))
		SetPagePrivate(pfn_to_page(frame));
}

struct page *pool_thaw(unsigned long frame)
{
	struct page *page = pfn_to_page(frame);

	if (PagePrivate(page)) {
		ClearPagePrivate(page);
		page_ref_unfreeze(page, 1);
	}
	return page;
}

static void give_up_frame(struct pool *pool, unsigned long frame)
{
	if (pool->kind == KPROFILER_POOL_RESERVED)
		SetPageReserved(pfn_to_page(frame));
	else if (pool->kind != KPROFILER_POOL_UNMANAGED)
		__free_page(pool_thaw(frame));
	cond_resched();
}

static void destroy(struct kref *ref)
{
	struct pool *pool = container_of(ref, struct pool, ref);
	struct gen_pool_chunk *chunk;
	unsigned long bit, frame;
	struct page *page;

	if (pool->kind != KPROFILER_POOL_RESERVED) {
		xa_for_each_marked(&pool->outstanding, frame, page, REFERENCED)
			put_page(page);
	} else if (pool->outstanding_pages) {
		pr_warn(KPROFILER_NAME ": %s loses %lu pages that are still in use\n", pool->name,
			pool->outstanding_pages);
	}
	list_for_each_entry(chunk, &pool->frames->chunks, next_chunk) {
		unsigned long bits = chunk->end_addr - chunk->start_addr + 1;

		for_each_clear_bit(bit, chunk->bits, bits)
			give_up_frame(pool, frame_of(chunk->start_addr + bit));
		/* The other bits stand for frames that were never the pool's. */
		bitmap_zero(chunk->bits, bits);
	}
	gen_pool_destroy(pool->frames);
	if (pool->requested)
		release_mem_region(PFN_PHYS(pool->first_frame), PFN_PHYS(pool->pages));
	xa_destroy(&pool->outstanding);
	kvfree(pool->missing);
	kfree(pool);
}

void pool_get(struct pool *pool)
{
	kref_get(&pool->ref);
}

void pool_put(struct pool *pool)
{
	kref_put(&pool->ref, destroy);
}

int pool_publish(struct pool *pool)
{
	unsigned int count = 0;
	struct pool *other;
	int err = 0;

	mutex_lock(&pools_lock);
	list_for_each_entry(other, &pools, link) {
		if (!strcmp(other->name, pool->name))
			err = -EEXIST;
		else if (++count == KPROFILER_MAX_POOLS)
			err = -E2BIG;
	}
	if (!err) {
		pool_get(pool);
		list_add_tail(&pool->link, &pools);
	}
	mutex_unlock(&pools_lock);
	return err;
}

struct pool *pool_find(const char *name, u32 index)
{
	struct pool *pool, *found = NULL;

	mutex_lock(&pools_lock);
	list_for_each_entry(pool, &pools, link) {
		if (*name ? !strcmp(pool->name, name) : !index--) {
			found = pool;
			pool_get(found);
			break;
		}
	}
	mutex_unlock(&pools_lock);
	return found;
}

int pool_unpublish(struct pool *pool)
{
	int err = 0;

	mutex_lock(&pools_lock);
	if (list_empty(&pool->link))
		err = -ENOENT;
	else if (kref_read(&pool->ref) > 2)
		err = -EBUSY;
	else
		list_del_init(&pool->link);
	mutex_unlock(&pools_lock);
	if (!err)
		pool_put(pool);
	return err;
}

void pool_unpublish_all(void)
{
	struct pool *pool, *next;

	list_for_each_entry_safe(pool, next, &pools, link) {
		list_del(&pool->link);
		if (pool->kind == KPROFILER_POOL_RESERVED)
			pool_reclaim(pool);
		pool_put(pool);
	}
}

enum kprofiler_obstacle pool_obstacle(const struct pool *pool)
{
	if (pool->kind == KPROFILER_POOL_UNMANAGED)
		return KPROFILER_OBSTACLE_UNMANAGED;
	if (!COMPAT_HAS_MIGRATION)
		return KPROFILER_OBSTACLE_NO_MIGRATION;
	if (pool->kind == KPROFILER_POOL_RESERVED && !COMPAT_HAS_TAKE_BACK)
		return KPROFILER_OBSTACLE_NO_TAKE_BACK;
	return KPROFILER_OBSTACLE_NONE;
}

void pool_describe(struct pool *pool, struct kprofiler_pool *info)
{
	strscpy_pad(info->name, pool->name, sizeof(info->name));
	info->flags = pool->flags;
	info->total_colors = pool->total_colors;
	bitmap_to_arr64(info->colors, pool->colors, KPROFILER_MAX_COLORS);
	info->kind = pool->kind;
	info->obstacle = pool_obstacle(pool);
	info->start = PFN_PHYS(pool->first_frame);
	info->system_pages = pool->system_pages;

	mutex_lock(&pool->lock);
	info->pages = pool->pages;
	info->free_pages = gen_pool_avail(pool->frames);
	info->away_pages = pool->outstanding_pages;
	mutex_unlock(&pool->lock);
}

struct wanted_color {
	u32 color, total;
};

static unsigned long fit_color(unsigned long *map, unsigned long size, unsigned long bit,
			       unsigned int nr, void *data, struct gen_pool *frames,
			       unsigned long first_unit)
{
	const struct wanted_color *wanted = data;

	while ((bit = find_next_zero_bit(map, size, bit)) < size) {
		u32 color = frame_of(first_unit + bit) % wanted->total;

		if (color == wanted->color)
			break;
		bit += (wanted->color + wanted->total - color) % wanted->total;
	}
	return bit;
}

long pool_take_frame(struct pool *pool)
{
	struct wanted_color wanted = { .total = pool->total_colors };
	unsigned long unit = 0;

	if (wanted.total) {
		/* Callers that race here only get a less even spread. */
		wanted.color =
			find_next_bit_wrap(pool->colors, wanted.total, READ_ONCE(pool->next_color));
		WRITE_ONCE(pool->next_color, (wanted.color + 1) % wanted.total);
		unit = gen_pool_alloc_algo(pool->frames, 1, fit_color, &wanted);
	}
	if (!unit)
		unit = gen_pool_alloc(pool->frames, 1);
	return unit ? frame_of(unit) : -ENOSPC;
}

long pool_take_frames(struct pool *pool, unsigned long count)
{
	unsigned long unit = gen_pool_alloc(pool->frames, count);

	return unit ? frame_of(unit) : -ENOSPC;
}

void pool_add_frame(struct pool *pool, unsigned long frame)
{
	freeze(pool, frame);
	gen_pool_free(pool->frames, unit_of(frame), 1);
}

void pool_return_page(struct pool *pool, struct page *page)
{
	mutex_lock(&pool->lock);
	xa_store(&pool->outstanding, page_to_pfn(page), page, GFP_KERNEL | __GFP_NOFAIL);
	/* It is let go only just before it is claimed, so that others have little time to take it.
	 */
	xa_set_mark(&pool->outstanding, page_to_pfn(page), REFERENCED);
	pool->outstanding_pages++;
	mutex_unlock(&pool->lock);
}

static void welcome_back(struct pool *pool, unsigned long frame)
{
	xa_erase(&pool->outstanding, frame);
	pool->outstanding_pages--;
	pool_add_frame(pool, frame);
}

void pool_drain_batches(void)
{
	int cpu;

	for_each_online_cpu(cpu)
		work_on_cpu(cpu, compat_drain_lru, NULL);
}

/* A core hands out first what it freed last, from a list for each zone and kind of pageblock. */
static bool free_and_catch(struct page *page)
{
	static const gfp_t kinds[] = { __GFP_MOVABLE, 0, __GFP_RECLAIMABLE };
	gfp_t gfp = compat_zone_flag(page) | __GFP_THISNODE | __GFP_NOWARN | __GFP_NOMEMALLOC;
	int node = page_to_nid(page), i;
	struct page *next = NULL;

	migrate_disable();
	put_page(page);
	for (i = 0; i < ARRAY_SIZE(kinds) && next != page; i++) {
		next = alloc_pages_node(node, gfp | kinds[i], 0);
		if (next && next != page)
			__free_page(next);
	}
	migrate_enable();
	return next == page;
}

static void catch_pages(struct pool *pool)
{
	bool drained = false;
	unsigned long frame;
	struct page *page;

	xa_for_each_marked(&pool->outstanding, frame, page, REFERENCED) {
		cond_resched();
		if (pool->kind == KPROFILER_POOL_RESERVED) {
			if (folio_take_back(page_folio(page)))
				welcome_back(pool, frame);
			continue;
		}
		if (page_ref_count(page) > 1 && !drained) {
			pool_drain_batches();
			drained = true;
		}
		if (page_ref_count(page) > 1)
			continue;
		xa_clear_mark(&pool->outstanding, frame, REFERENCED);
		if (free_and_catch(page))
			welcome_back(pool, frame);
	}
}

static bool has_escaped(struct pool *pool, unsigned long frame)
{
	return xa_load(&pool->outstanding, frame) &&
	       !xa_get_mark(&pool->outstanding, frame, REFERENCED);
}

/* How many frames from @first on have escaped, and can be claimed together. */
static unsigned long run_length(struct pool *pool, unsigned long first)
{
	unsigned long end = first + 1;

	while (end % POOL_CLAIM_FRAMES && has_escaped(pool, end) &&
	       page_zone(pfn_to_page(end)) == page_zone(pfn_to_page(first)))
		end++;
	return end - first;
}

/* Returns how many frames of a pool of colors it gave up, since others of their color will do. */
static unsigned long claim_run(struct pool *pool, unsigned long first, unsigned long count)
{
	bool claimed = !compat_claim_frames(first, count, pool->reusable);
	unsigned long frame, lost = 0;

	for (frame = first; frame < first + count; frame++) {
		if (claimed || !compat_claim_frames(frame, 1, pool->reusable)) {
			welcome_back(pool, frame);
		} else if (pool->total_colors) {
			xa_erase(&pool->outstanding, frame);
			pool->missing[frame % pool->total_colors]++;
			lost++;
		}
	}
	return lost;
}

void pool_reclaim(struct pool *pool)
{
	unsigned long frame = 0, count, lost = 0;

	mutex_lock(&pool->lock);
	catch_pages(pool);
	for (; xa_find(&pool->outstanding, &frame, ULONG_MAX, XA_PRESENT); frame += count) {
		count = 1;
		if (has_escaped(pool, frame)) {
			count = run_length(pool, frame);
			lost += claim_run(pool, frame, count);
		}
		cond_resched();
	}
	/* The search takes long, so it is made once, and the pool shrinks by what it does not find.
	 */
	if (lost) {
		pool->outstanding_pages -= lost;
		pool->pages -= lost - colors_fill(pool, lost);
		memset(pool->missing, 0, pool->total_colors * sizeof(*pool->missing));
	}
	mutex_unlock(&pool->lock);
}
