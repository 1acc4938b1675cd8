// SPDX-License-Identifier: GPL-2.0
/*
 * Allocating pages until the right colors turn up would tie up all free memory at once. Instead,
 * this scans for runs of free frames, allocates one run at a time with alloc_contig_range(), and
 * frees the frames of other colors immediately.
 */
#include <linux/ctype.h>
#include <linux/memory_hotplug.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "color_pools.h"
#include "compat.h"

/* The frames that one gen_pool chunk spans: 1 GiB with 4 KiB pages. */
#define CHUNK_FRAMES BIT(18)
/* Scans of all memory. The second finds the frames that were briefly busy in the first. */
#define SCAN_PASSES 2
/* take_from_allocator() stops after MAX_MISSES + total_colors unwanted frames in a row. */
#define MAX_MISSES 8192

/* Returns the frame number after the last block of memory. */
static unsigned long end_of_memory(void)
{
	unsigned long end = 0;
	int node;

	for_each_online_node(node)
		end = max(end, node_end_pfn(node));
	return round_up(end, POOL_BLOCK_FRAMES);
}

/*
 * Returns whether a block has online memory. Hotplug works in larger units, so testing both ends is
 * enough.
 */
static bool block_exists(unsigned long block)
{
	return pfn_to_online_page(block) || pfn_to_online_page(block + POOL_BLOCK_FRAMES - 1);
}

/*
 * Returns the zone of @frame if the frame looks free, or else NULL. ZONE_MOVABLE is left alone,
 * because a pinned frame there would block memory hot-remove. In newer kernels, a slab page has no
 * references either.
 */
static struct zone *zone_if_free(unsigned long frame)
{
	struct page *page = pfn_to_online_page(frame);

	if (!page || page_ref_count(page) || PageCompound(page) || PageReserved(page) ||
	    PagePrivate(page) || PageSlab(page) || page_zonenum(page) == ZONE_MOVABLE)
		return NULL;
	return page_zone(page);
}

static bool is_wanted(const struct pool *pool, unsigned long frame)
{
	return pool->missing[frame % pool->total_colors];
}

static bool keep_if_wanted(struct pool *pool, unsigned long frame)
{
	if (!is_wanted(pool, frame))
		return false;
	pool->missing[frame % pool->total_colors]--;
	pool_add_frame(pool, frame);
	return true;
}

/* Allocates the frames [@first, @end), and keeps the wanted ones. Returns how many it kept. */
static unsigned long take_run(struct pool *pool, unsigned long first, unsigned long end)
{
	unsigned long frame, taken = 0;

	if (!pool_tracks_frame(pool, first) || compat_alloc_contig(first, end - first, false))
		return 0;
	for (frame = first; frame < end; frame++) {
		if (keep_if_wanted(pool, frame))
			taken++;
		else
			__free_page(pfn_to_page(frame));
	}
	return taken;
}

/* Takes the wanted free frames of the block at @frame. Returns how many it took. */
static unsigned long take_from_block(struct pool *pool, unsigned long frame)
{
	const unsigned long end = frame + POOL_BLOCK_FRAMES;
	unsigned long taken = 0;

	while (frame < end) {
		unsigned long first = frame++, last = first;
		struct zone *zone = is_wanted(pool, first) ? zone_if_free(first) : NULL;

		if (!zone)
			continue;
		for (; frame < end && zone_if_free(frame) == zone; frame++) {
			if (is_wanted(pool, frame))
				last = frame;
		}
		taken += take_run(pool, first, last + 1);
	}
	return taken;
}

/* alloc_contig_range() ignores the watermarks, so stop while 1/32 of RAM is still available. */
static bool enough_memory_available(void)
{
	return si_mem_available() > totalram_pages() / 32 + POOL_BLOCK_FRAMES;
}

/*
 * Takes up to @max wanted frames through ordinary unmovable allocations, and returns how many. This
 * reaches the pageblocks with kernel data in them, where alloc_contig_range() fails: unmovable
 * allocations are served from those first, and then from the largest free runs that are left.
 */
static unsigned long take_from_allocator(struct pool *pool, int node, unsigned long max)
{
	const gfp_t gfp = __GFP_THISNODE | __GFP_NOWARN | __GFP_NOMEMALLOC;
	unsigned long taken = 0, misses = 0;
	struct page *page, *next;
	LIST_HEAD(unwanted);

	while (taken < max && misses++ < MAX_MISSES + pool->total_colors &&
	       enough_memory_available() && (page = alloc_pages_node(node, gfp, 0))) {
		if (pool_tracks_frame(pool, page_to_pfn(page)) &&
		    keep_if_wanted(pool, page_to_pfn(page))) {
			taken++;
			misses = 0;
		} else {
			list_add(&page->lru, &unwanted);
		}
		cond_resched();
	}
	list_for_each_entry_safe(page, next, &unwanted, lru) {
		__free_page(page);
		cond_resched();
	}
	return taken;
}

unsigned long colors_fill(struct pool *pool, unsigned long max)
{
	unsigned long taken = 0, block;
	int pass, node;

	for (pass = 0; pass < SCAN_PASSES; pass++) {
		/* Scan downwards, to spare the low memory that some devices need for DMA. */
		for (block = end_of_memory(); block && taken < max;) {
			block -= POOL_BLOCK_FRAMES;
			cond_resched();
			if (!block_exists(block))
				continue;
			if (fatal_signal_pending(current) || !enough_memory_available())
				return taken;
			taken += take_from_block(pool, block);
		}
	}
	for_each_online_node(node)
		taken += take_from_allocator(pool, node, max - min(taken, max));
	return taken;
}

/* Makes the pool track all online memory, and counts the frames of the pool's colors. */
static int track_all_memory(struct pool *pool)
{
	unsigned long block, frame, end = end_of_memory();
	int err = 0;

	for (block = 0; block < end && !err; block += POOL_BLOCK_FRAMES) {
		cond_resched();
		if (!block_exists(block))
			continue;
		if (!pool_tracks_frame(pool, block))
			err = pool_track_range(pool, round_down(block, CHUNK_FRAMES), CHUNK_FRAMES);
		for (frame = block; frame < block + POOL_BLOCK_FRAMES; frame++)
			pool->system_pages += test_bit(frame % pool->total_colors, pool->colors) &&
					      pfn_to_online_page(frame);
	}
	return err;
}

static bool is_valid_name(const char *name)
{
	for (; *name; name++) {
		if (!isascii(*name) || (!isalnum(*name) && !strchr("._-", *name)))
			return false;
	}
	return true;
}

static int init_colors(struct pool *pool, const struct kprofiler_pool *spec)
{
	const bool exclusive = spec->flags & KPROFILER_POOL_EXCLUSIVE;
	unsigned long count, color, wanted;
	int err;

	BUILD_BUG_ON(sizeof(pool->colors) != sizeof(spec->colors));
	memcpy(pool->colors, spec->colors, sizeof(pool->colors));
	count = bitmap_weight(pool->colors, KPROFILER_MAX_COLORS);
	if (!count || spec->total_colors > KPROFILER_MAX_COLORS ||
	    find_last_bit(pool->colors, KPROFILER_MAX_COLORS) >= spec->total_colors ||
	    spec->flags & ~KPROFILER_POOL_EXCLUSIVE || !is_valid_name(spec->name))
		return -EINVAL;
	if (exclusive ? spec->pages || 4 * count > 3 * spec->total_colors : !spec->pages)
		return -EINVAL;
	if (spec->pages > si_mem_available())
		return -ENOMEM;

	pool->flags = spec->flags;
	pool->total_colors = spec->total_colors;
	pool->missing = kvcalloc(pool->total_colors, sizeof(*pool->missing), GFP_KERNEL);
	err = pool->missing ? track_all_memory(pool) : -ENOMEM;
	if (err)
		return err;

	/* Take equally many of each color, so the pool can fill its whole share of the cache. */
	wanted = exclusive ? totalram_pages() : DIV_ROUND_UP(spec->pages, count);
	for_each_set_bit(color, pool->colors, pool->total_colors)
		pool->missing[color] = wanted;
	pool->pages = colors_fill(pool, wanted * count);
	memset(pool->missing, 0, pool->total_colors * sizeof(*pool->missing));
	if (fatal_signal_pending(current))
		return -EINTR;
	return pool->pages < max(spec->pages, 1ULL) ? -ENOMEM : 0;
}

struct pool *colors_create(const struct kprofiler_pool *spec)
{
	struct pool *pool = pool_new(spec->name, KPROFILER_POOL_COLORS);
	int err;

	if (!pool)
		return ERR_PTR(-ENOMEM);
	err = init_colors(pool, spec);
	if (err) {
		pool_put(pool);
		return ERR_PTR(err);
	}
	return pool;
}
