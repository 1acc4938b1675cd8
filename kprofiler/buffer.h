/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers of pool memory or ordinary memory, mapped in the kernel. A cached one starts zeroed. */
#ifndef KPROFILER_BUFFER_H
#define KPROFILER_BUFFER_H

#include "pool.h"
#include "shared/walk.h"

struct buffer {
	struct kref ref;
	struct pool *pool; /* source of the frames, or NULL for ordinary memory */
	void *vaddr;
	unsigned long nr_pages;
	u32 flags; /* requested KPROFILER_BUFFER_* flags */

	/* One of these two locates the frames, unless @vaddr is from vmalloc_huge(). */
	struct page **pages;
	unsigned long first_frame; /* first frame in an unmanaged pool */

	unsigned long nr_allocated; /* frames allocated so far */
	unsigned long nr_uncached; /* frames made uncached in the direct map so far */

	struct walk walk; /* state of the latest benchmark; protected by bench_lock */
};

/*
 * Allocates and maps a buffer, or returns an ERR_PTR(). @pool is NULL for ordinary memory. @flags
 * are KPROFILER_BUFFER_*.
 */
struct buffer *buffer_new(struct pool *pool, unsigned long nr_pages, u32 flags);
void buffer_get(struct buffer *buffer);
void buffer_put(struct buffer *buffer);

/* Returns the frame number of page @index. */
unsigned long buffer_frame(const struct buffer *buffer, unsigned long index);
/* Returns the KPROFILER_BUFFER_* flags that the mapping really has. */
u32 buffer_actual_flags(const struct buffer *buffer);
/* Returns whether every page is on @node. The buffer must be of ordinary memory. */
bool buffer_is_on_node(const struct buffer *buffer, int node);

#endif
