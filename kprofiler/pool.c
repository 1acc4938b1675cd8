// SPDX-License-Identifier: GPL-2.0
/*
 * A frame that has been anonymous memory is on the LRU and charged to a cgroup, and only freeing it
 * undoes that. So such a frame is freed to the page allocator and allocated again at once. If
 * someone else gets it first, alloc_contig_range() takes it back. Reserved frames must never reach
 * the page allocator, so they need folio_take_back() from linux-patches/.
 */
#include <linux/ioport.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "color_pools.h"
#include "compat.h"
#include "pool.h"

/* gen_pool addresses are frame numbers plus 1: address 0 means failure, and frame 0 can be RAM. */
static unsigned long frame_to_addr(unsigned long frame)
{
	return frame + 1;
}

static unsigned long addr_to_frame(unsigned long addr)
{
	return addr - 1;
}

/* Marks the entries of pool->outstanding on which the pool still holds a reference. */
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

/*
 * One gen_pool chunk spans frames of all colors, and those that are not in the pool count as
 * allocated. A chunk for each run of one color would make every operation walk a very long list.
 */
int pool_track_range(struct pool *pool, unsigned long first, unsigned long count)
{
	int err = gen_pool_add(pool->frames, frame_to_addr(first), count, NUMA_NO_NODE);

	/* Mark the new chunk as allocated. No other chunk has free frames yet. */
	if (!err)
		gen_pool_alloc(pool->frames, count);
	return err;
}

bool pool_tracks_frame(struct pool *pool, unsigned long frame)
{
	return gen_pool_has_addr(pool->frames, frame_to_addr(frame), 1);
}

/*
 * Drops the reference count of a free pool frame to 0. alloc_contig_range() takes a referenced
 * frame for unmovable kernel memory, and then fails for the whole pageblock. PG_private tells a
 * frozen frame from one that is free in the page allocator.
 */
static void freeze_frame(struct pool *pool, unsigned long frame)
{
	if (pool->kind != KPROFILER_POOL_COLORS && pool->kind != KPROFILER_POOL_MANAGED)
		return;
	/*
	 * This fails only while a PFN scanner holds a reference on the page. At worst, a later
	 * alloc_contig_range() in this pageblock then fails.
	 */
	if (page_ref_freeze(pfn_to_page(frame), 1))
		SetPagePrivate(pfn_to_page(frame));
}

struct page *pool_unfreeze_frame(unsigned long frame)
{
	struct page *page = pfn_to_page(frame);

	if (PagePrivate(page)) {
		ClearPagePrivate(page);
		page_ref_unfreeze(page, 1);
	}
	return page;
}

/* Gives a free frame back to the system. */
static void release_frame(struct pool *pool, unsigned long frame)
{
	if (pool->kind == KPROFILER_POOL_RESERVED)
		SetPageReserved(pfn_to_page(frame));
	else if (pool->kind != KPROFILER_POOL_UNMANAGED)
		__free_page(pool_unfreeze_frame(frame));
	cond_resched();
}

static void pool_release(struct kref *ref)
{
	struct pool *pool = container_of(ref, struct pool, ref);
	struct gen_pool_chunk *chunk;
	unsigned long bit, frame;
	struct page *page;

	if (pool->kind != KPROFILER_POOL_RESERVED) {
		xa_for_each_marked(&pool->outstanding, frame, page, REFERENCED)
			put_page(page);
	} else if (pool->outstanding_pages) {
		pr_warn(KPROFILER_NAME ": pool %s: leaking %lu pages that are still in use\n",
			pool->name, pool->outstanding_pages);
	}
	list_for_each_entry(chunk, &pool->frames->chunks, next_chunk) {
		unsigned long bits = chunk->end_addr - chunk->start_addr + 1;

		for_each_clear_bit(bit, chunk->bits, bits)
			release_frame(pool, addr_to_frame(chunk->start_addr + bit));
		/* gen_pool_destroy() wants no bits set. The set ones are not frames to free. */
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
	kref_put(&pool->ref, pool_release);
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
	memcpy(info->colors, pool->colors, sizeof(info->colors));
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

struct color_fit {
	u32 color, total;
};

/* A genpool_algo_t that finds the first free frame of the color in @data. */
static unsigned long first_fit_color(unsigned long *map, unsigned long size, unsigned long bit,
				     unsigned int nr, void *data, struct gen_pool *frames,
				     unsigned long start_addr)
{
	const struct color_fit *wanted = data;

	while ((bit = find_next_zero_bit(map, size, bit)) < size) {
		u32 color = addr_to_frame(start_addr + bit) % wanted->total;

		if (color == wanted->color)
			break;
		bit += (wanted->color + wanted->total - color) % wanted->total;
	}
	return bit;
}

long pool_take_frame(struct pool *pool)
{
	struct color_fit wanted = { .total = pool->total_colors };
	unsigned long addr = 0;

	if (wanted.total) {
		/* A race on next_color is harmless: it only makes the spread less even. */
		wanted.color =
			find_next_bit(pool->colors, wanted.total, READ_ONCE(pool->next_color));
		if (wanted.color >= wanted.total)
			wanted.color = find_first_bit(pool->colors, wanted.total);
		WRITE_ONCE(pool->next_color, (wanted.color + 1) % wanted.total);
		addr = gen_pool_alloc_algo(pool->frames, 1, first_fit_color, &wanted);
	}
	if (!addr)
		addr = gen_pool_alloc(pool->frames, 1);
	return addr ? addr_to_frame(addr) : -ENOSPC;
}

long pool_take_contiguous(struct pool *pool, unsigned long count)
{
	unsigned long addr = gen_pool_alloc(pool->frames, count);

	return addr ? addr_to_frame(addr) : -ENOSPC;
}

void pool_add_frame(struct pool *pool, unsigned long frame)
{
	freeze_frame(pool, frame);
	gen_pool_free(pool->frames, frame_to_addr(frame), 1);
}

void pool_return_page(struct pool *pool, struct page *page)
{
	mutex_lock(&pool->lock);
	xa_store(&pool->outstanding, page_to_pfn(page), page, GFP_KERNEL | __GFP_NOFAIL);
	/*
	 * Keep the reference until pool_reclaim(), so that others have little time to take the
	 * frame.
	 */
	xa_set_mark(&pool->outstanding, page_to_pfn(page), REFERENCED);
	pool->outstanding_pages++;
	mutex_unlock(&pool->lock);
}

static void complete_return(struct pool *pool, unsigned long frame)
{
	xa_erase(&pool->outstanding, frame);
	pool->outstanding_pages--;
	pool_add_frame(pool, frame);
}

void pool_drain_lru(void)
{
	int cpu;

	for_each_online_cpu(cpu)
		work_on_cpu(cpu, compat_drain_lru, NULL);
}

/*
 * Frees @page and tries to allocate it again. Returns whether that worked. The per-CPU page lists
 * are LIFO, with one list for each zone and migrate type, so this tries each type.
 */
static bool free_and_realloc(struct page *page)
{
	static const gfp_t mobility[] = { __GFP_MOVABLE, 0, __GFP_RECLAIMABLE };
	gfp_t gfp = compat_zone_flag(page) | __GFP_THISNODE | __GFP_NOWARN | __GFP_NOMEMALLOC;
	int node = page_to_nid(page), i;
	struct page *next = NULL;

	migrate_disable();
	put_page(page);
	for (i = 0; i < ARRAY_SIZE(mobility) && next != page; i++) {
		next = alloc_pages_node(node, gfp | mobility[i], 0);
		if (next && next != page)
			__free_page(next);
	}
	migrate_enable();
	return next == page;
}

/* Reclaims the outstanding pages on which the pool holds the last reference. */
static void reclaim_referenced(struct pool *pool)
{
	bool drained = false;
	unsigned long frame;
	struct page *page;

	xa_for_each_marked(&pool->outstanding, frame, page, REFERENCED) {
		cond_resched();
		if (pool->kind == KPROFILER_POOL_RESERVED) {
			if (compat_take_back(page))
				complete_return(pool, frame);
			continue;
		}
		if (page_ref_count(page) > 1 && !drained) {
			pool_drain_lru();
			drained = true;
		}
		if (page_ref_count(page) > 1)
			continue;
		xa_clear_mark(&pool->outstanding, frame, REFERENCED);
		if (free_and_realloc(page))
			complete_return(pool, frame);
	}
}

/* Returns whether the pool has freed @frame to the page allocator and not got it back. */
static bool is_unreferenced(struct pool *pool, unsigned long frame)
{
	return xa_load(&pool->outstanding, frame) &&
	       !xa_get_mark(&pool->outstanding, frame, REFERENCED);
}

/* Returns how many frames from @first on are unreferenced and lie in one block and one zone. */
static unsigned long unreferenced_run_length(struct pool *pool, unsigned long first)
{
	unsigned long end = first + 1;

	while (end % POOL_BLOCK_FRAMES && is_unreferenced(pool, end) &&
	       page_zone(pfn_to_page(end)) == page_zone(pfn_to_page(first)))
		end++;
	return end - first;
}

/*
 * Takes a run of frames back from the page allocator. A pool of colors gives up on those that it
 * cannot get, and notes them in pool->missing, since any frame of the same color will do. Returns
 * how many it gave up.
 */
static unsigned long reclaim_run(struct pool *pool, unsigned long first, unsigned long count)
{
	bool got_all = !compat_alloc_contig(first, count, pool->reusable);
	unsigned long frame, lost = 0;

	for (frame = first; frame < first + count; frame++) {
		if (got_all || !compat_alloc_contig(frame, 1, pool->reusable)) {
			complete_return(pool, frame);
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
	reclaim_referenced(pool);
	for (; xa_find(&pool->outstanding, &frame, ULONG_MAX, XA_PRESENT); frame += count) {
		count = 1;
		if (is_unreferenced(pool, frame)) {
			count = unreferenced_run_length(pool, frame);
			lost += reclaim_run(pool, frame, count);
		}
		cond_resched();
	}
	/* Searching for replacements is slow, so try once and shrink the pool by the rest. */
	if (lost) {
		pool->outstanding_pages -= lost;
		pool->pages -= lost - colors_fill(pool, lost);
		memset(pool->missing, 0, pool->total_colors * sizeof(*pool->missing));
	}
	mutex_unlock(&pool->lock);
}
