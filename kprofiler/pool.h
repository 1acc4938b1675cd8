/* SPDX-License-Identifier: GPL-2.0 */
/* Frames that the module keeps from the rest of the system, and lends to processes. */
#ifndef KPROFILER_POOL_H
#define KPROFILER_POOL_H

#include <linux/genalloc.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include "kprofiler.h"

/* The most frames that are claimed at once: no more than a pageblock, which has one type. */
#define POOL_CLAIM_FRAMES 512UL

struct pool {
	struct list_head link;
	struct kref ref; /* for the list, and each file, mapping and address space that uses it */
	char name[KPROFILER_POOL_NAME_BYTES];
	enum kprofiler_pool_kind kind;
	u32 flags;
	unsigned long pages;
	struct gen_pool *frames; /* the free ones */

	struct mutex lock; /* for the members up to @missing */
	struct xarray outstanding; /* by frame number */
	unsigned long outstanding_pages;
	unsigned long *missing; /* how many frames of each color the pool is owed */

	/* Colors. */
	u32 total_colors;
	u32 next_color;
	unsigned long system_pages;
	DECLARE_BITMAP(colors, KPROFILER_MAX_COLORS);

	/* A region. */
	unsigned long first_frame;
	bool reusable;
	bool requested; /* an unmanaged one is the module's in /proc/iomem */
};

struct pool *pool_new(const char *name, enum kprofiler_pool_kind kind);
/* Makes room for these frames, before any is added to the pool. */
int pool_cover(struct pool *pool, unsigned long first, unsigned long count);
bool pool_covers(struct pool *pool, unsigned long frame);
void pool_get(struct pool *pool);
void pool_put(struct pool *pool);

/* The list takes a reference of its own. */
int pool_publish(struct pool *pool);
/* By name, or by @index if that is empty. Returns a reference, or NULL. */
struct pool *pool_find(const char *name, u32 index);
/* Fails unless the caller's reference is the only one beside the list's. */
int pool_unpublish(struct pool *pool);
void pool_unpublish_all(void);

void pool_describe(struct pool *pool, struct kprofiler_pool *info);
enum kprofiler_obstacle pool_obstacle(const struct pool *pool);

/* Successive frames go round the colors. Returns the frame's number, or -ENOSPC. */
long pool_take_frame(struct pool *pool);
/* Side by side. Returns the first. */
long pool_take_frames(struct pool *pool, unsigned long count);
/* The page of a frame that was taken, with one reference. */
struct page *pool_thaw(unsigned long frame);
/* For a frame that is new to the pool, or that has not been anonymous memory since it was taken. */
void pool_add_frame(struct pool *pool, unsigned long frame);

/*
 * For a page that has been anonymous memory, and is unmapped. Takes over the caller's reference,
 * and needs a pool_reclaim() afterwards.
 */
void pool_return_page(struct pool *pool, struct page *page);
/* Makes such pages free frames again. Those that are busy now are tried again the next time. */
void pool_reclaim(struct pool *pool);
/* A page that was touched on a core waits in a batch there, which has a reference on it. */
void pool_drain_batches(void);

#endif
