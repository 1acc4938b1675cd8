/* SPDX-License-Identifier: GPL-2.0 */
/* Memory of a pool or of the system, with a mapping in the kernel. If cached, it is zeroed. */
#ifndef KPROFILER_BUFFER_H
#define KPROFILER_BUFFER_H

#include "pool.h"
#include "shared/walk.h"

struct buffer {
	struct kref ref;
	struct pool *pool; /* or NULL */
	void *view;
	unsigned long count;
	u32 flags;

	/* Its frames are in one of these, unless the view is from vmalloc. */
	struct page **pages;
	unsigned long first_frame; /* of an unmanaged pool */
	unsigned long taken, claimed;

	struct walk walk; /* of the latest benchmark, under its lock */
};

/* @pool may be NULL. @flags are KPROFILER_BUFFER_*. */
struct buffer *buffer_new(struct pool *pool, unsigned long count, u32 flags);
void buffer_get(struct buffer *buffer);
void buffer_put(struct buffer *buffer);

unsigned long buffer_frame(const struct buffer *buffer, unsigned long index);
/* The flags that the view really has. */
u32 buffer_inspect(const struct buffer *buffer);
/* For ordinary memory. */
bool buffer_is_on_node(const struct buffer *buffer, int node);

#endif
