// SPDX-License-Identifier: GPL-2.0
/*
 * Allocating until the right colors turn up would take all free memory at once. So this looks for
 * runs of free frames, claims one run at a time, and gives the other colors straight back.
 */
#include <linux/ctype.h>
#include <linux/memory_hotplug.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "colors.h"
#include "compat.h"

#define CHUNK_FRAMES BIT(18)
/* The second pass finds the frames that were busy for a moment in the first. */
#define PASSES 2
/* After this many allocations without a wanted color, there are no more to be had. */
#define BARREN_FRAMES 8192

static unsigned long end_of_memory(void)
{
	unsigned long end = 0;
	int node;

	for_each_online_node(node)
		end = max(end, node_end_pfn(node));
	return round_up(end, POOL_CLAIM_FRAMES);
}

/* Memory comes and goes in larger units than these blocks. */
static bool block_exists(unsigned long block)
{
	return pfn_to_online_page(block) || pfn_to_online_page(block + POOL_CLAIM_FRAMES - 1);
}

/* The zone of a frame that looks free, or NULL. A pinned frame would keep memory from unplugging.
 */
static struct zone *zone_if_free(unsigned long frame)
{
	struct page *page = pfn_to_online_page(frame);

	if (!page || page_ref_count(page) || PageCompound(page) || PageReserved(page) ||
	    PagePrivate(page) || page_zonenum(page) == ZONE_MOVABLE)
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

static unsigned long take_run(struct pool *pool, unsigned long first, unsigned long end)
{
	unsigned long frame, taken = 0;

	if (!pool_covers(pool, first) || compat_claim_frames(first, end - first, false))
		return 0;
	for (frame = first; frame < end; frame++) {
		if (keep_if_wanted(pool, frame))
			taken++;
		else
			__free_page(pfn_to_page(frame));
	}
	return taken;
}

static unsigned long take_from_block(struct pool *pool, unsigned long frame)
{
	const unsigned long end = frame + POOL_CLAIM_FRAMES;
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

/* A claim ignores the allocator's watermarks, so this keeps its own distance from them. */
static bool system_can_spare_more(void)
{
	return si_mem_available() > totalram_pages() / 32 + POOL_CLAIM_FRAMES;
}

/*
 * No frame can be claimed in a pageblock with the kernel's own data. Those are the blocks that a
 * kernel allocation is served from first, and after them from the largest free runs that are left.
 */
static unsigned long mop_up(struct pool *pool, int node, unsigned long max)
{
	const gfp_t gfp = __GFP_THISNODE | __GFP_NOWARN | __GFP_NOMEMALLOC;
	unsigned long taken = 0, barren = 0;
	struct page *page, *next;
	LIST_HEAD(others);

	while (taken < max && barren++ < BARREN_FRAMES + pool->total_colors &&
	       system_can_spare_more() && (page = alloc_pages_node(node, gfp, 0))) {
		if (pool_covers(pool, page_to_pfn(page)) &&
		    keep_if_wanted(pool, page_to_pfn(page))) {
			taken++;
			barren = 0;
		} else {
			list_add(&page->lru, &others);
		}
		cond_resched();
	}
	list_for_each_entry_safe(page, next, &others, lru) {
		__free_page(page);
		cond_resched();
	}
	return taken;
}

unsigned long colors_fill(struct pool *pool, unsigned long max)
{
	unsigned long taken = 0, block;
	int pass, node;

	for (pass = 0; pass < PASSES; pass++) {
		/* From the top, since some devices can only reach low memory. */
		for (block = end_of_memory(); block && taken < max;) {
			block -= POOL_CLAIM_FRAMES;
			cond_resched();
			if (!block_exists(block))
				continue;
			if (fatal_signal_pending(current) || !system_can_spare_more())
				return taken;
			taken += take_from_block(pool, block);
		}
	}
	for_each_online_node(node)
		taken += mop_up(pool, node, max - min(taken, max));
	return taken;
}

static int survey_memory(struct pool *pool)
{
	unsigned long block, frame, end = end_of_memory();
	int err = 0;

	for (block = 0; block < end && !err; block += POOL_CLAIM_FRAMES) {
		cond_resched();
		if (!block_exists(block))
			continue;
		if (!pool_covers(pool, block))
			err = pool_cover(pool, round_down(block, CHUNK_FRAMES), CHUNK_FRAMES);
		for (frame = block; frame < block + POOL_CLAIM_FRAMES; frame++)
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

	bitmap_from_arr64(pool->colors, spec->colors, KPROFILER_MAX_COLORS);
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
	err = pool->missing ? survey_memory(pool) : -ENOMEM;
	if (err)
		return err;

	/* Equally many of each color, so that the pool can fill its whole share of the cache. */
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
	int err = pool ? init_colors(pool, spec) : -ENOMEM;

	if (err && pool)
		pool_put(pool);
	return err ? ERR_PTR(err) : pool;
}
