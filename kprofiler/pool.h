/* SPDX-License-Identifier: GPL-2.0 */
/* Pools: page frames that the module withholds from the system and hands out itself. */
#ifndef KPROFILER_POOL_H
#define KPROFILER_POOL_H

#include <linux/genalloc.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include "kprofiler.h"

/*
 * The most frames for one compat_alloc_contig() call while a pool is refilled. This is no more than
 * a pageblock, so they all have one migrate type.
 */
#define POOL_BLOCK_FRAMES 512UL

struct pool {
	struct list_head link; /* entry in the list of published pools */
	struct kref ref; /* held by that list, and by each file, buffer and mm that uses it */
	char name[KPROFILER_POOL_NAME_BYTES];
	enum kprofiler_pool_kind kind;
	u32 flags;
	unsigned long pages; /* size of the pool */
	struct gen_pool *frames; /* free frames */

	struct mutex lock; /* protects the next three members */
	struct xarray outstanding; /* returned pages that are not free yet, by frame number */
	unsigned long outstanding_pages;
	unsigned long *missing; /* for each color, the frames that colors_fill() should add */

	/* For a pool of colors. */
	u32 total_colors;
	u32 next_color; /* where pool_take_frame() starts looking */
	unsigned long system_pages; /* frames of these colors in the whole machine */
	DECLARE_BITMAP(colors, KPROFILER_MAX_COLORS);

	/* For a memory range. */
	unsigned long first_frame;
	bool reusable; /* the range is in a CMA area */
	bool requested; /* request_mem_region() succeeded, for an unmanaged range */
};

struct pool *pool_new(const char *name, enum kprofiler_pool_kind kind);
/* Extends the bitmap of free frames over a range. This must precede pool_add_frame() there. */
int pool_track_range(struct pool *pool, unsigned long first, unsigned long count);
bool pool_tracks_frame(struct pool *pool, unsigned long frame);
void pool_get(struct pool *pool);
void pool_put(struct pool *pool);

/* Adds @pool to the list that pool_find() searches. The list takes its own reference. */
int pool_publish(struct pool *pool);
/* Returns a reference on the pool @name, or on pool @index if @name is empty, or NULL. */
struct pool *pool_find(const char *name, u32 index);
/* Removes @pool from the list. Fails with -EBUSY if anyone but the caller is using it. */
int pool_unpublish(struct pool *pool);
void pool_unpublish_all(void);

void pool_describe(struct pool *pool, struct kprofiler_pool *info);
/* Returns the reason, if any, why pages cannot be migrated into @pool. */
enum kprofiler_obstacle pool_obstacle(const struct pool *pool);

/* Allocates a frame, round-robin over the pool's colors. Returns its number, or -ENOSPC. */
long pool_take_frame(struct pool *pool);
/* Allocates @count contiguous frames. Returns the number of the first, or -ENOSPC. */
long pool_take_contiguous(struct pool *pool, unsigned long count);
/* Returns the page of a frame from pool_take_frame(), with its reference count restored to 1. */
struct page *pool_unfreeze_frame(unsigned long frame);
/*
 * Adds @frame to the free frames. It must be new to the pool, or not have been used as anonymous
 * memory since it was taken; otherwise use pool_return_page().
 */
void pool_add_frame(struct pool *pool, unsigned long frame);

/*
 * Returns to the pool a page that was anonymous memory and is no longer mapped. Takes over the
 * caller's reference. The frame becomes free in a later pool_reclaim().
 */
void pool_return_page(struct pool *pool, struct page *page);
/* Turns returned pages into free frames. Busy ones are left for the next call. */
void pool_reclaim(struct pool *pool);
/* Drains the LRU batches of all CPUs, which hold references on recently touched pages. */
void pool_drain_lru(void);

#endif
