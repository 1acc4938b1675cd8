// SPDX-License-Identifier: GPL-2.0
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "memattr.h"

#define CLAIM_PAGES 512UL
#define HUGE_PAGES (PMD_SIZE / PAGE_SIZE)

static bool is_unmanaged(const struct buffer *buffer)
{
	return buffer->pool && buffer->pool->kind == KPROFILER_POOL_UNMANAGED;
}

static bool is_uncached(const struct buffer *buffer)
{
	return buffer->flags & KPROFILER_BUFFER_UNCACHED;
}

unsigned long buffer_frame(const struct buffer *buffer, unsigned long index)
{
	if (buffer->pages)
		return page_to_pfn(buffer->pages[index]);
	if (is_unmanaged(buffer))
		return buffer->first_frame + index;
	return vmalloc_to_pfn(buffer->view + PFN_PHYS(index));
}

/* The caller of mmap(), which has no flags, does not expect to fail for a signal that it handles.
 */
static int breathe(const struct buffer *buffer)
{
	cond_resched();
	return (buffer->flags ? signal_pending(current) : fatal_signal_pending(current)) ? -EINTR :
											   0;
}

static struct page *take_page(struct buffer *buffer)
{
	long frame;

	if (!buffer->pool)
		return alloc_page(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	frame = pool_take_frame(buffer->pool);
	return frame < 0 ? NULL : pfn_to_page(frame);
}

static int map_pages(struct buffer *buffer)
{
	pgprot_t protection = is_uncached(buffer) ? memattr_uncached_kernel() : PAGE_KERNEL;
	unsigned long count;
	int err;

	buffer->pages = kvcalloc(buffer->count, sizeof(*buffer->pages), GFP_KERNEL | __GFP_NOWARN);
	if (!buffer->pages)
		return -ENOMEM;
	for (; buffer->taken < buffer->count; buffer->taken++) {
		if (breathe(buffer))
			return -EINTR;
		buffer->pages[buffer->taken] = take_page(buffer);
		if (!buffer->pages[buffer->taken])
			return -ENOMEM;
	}
	for (; is_uncached(buffer) && buffer->claimed < buffer->count; buffer->claimed += count) {
		count = min(CLAIM_PAGES, buffer->count - buffer->claimed);
		err = breathe(buffer) ?:
					memattr_claim_frames(buffer->pages + buffer->claimed, count);
		if (err)
			return err;
	}
	buffer->view = vmap(buffer->pages, buffer->count, VM_MAP, protection);
	return 0;
}

/* Such memory is mapped only while it is in use, so an uncached view has no cached alias. */
static int map_unmanaged(struct buffer *buffer)
{
	long first = pool_take_frames(buffer->pool, buffer->count);
	size_t bytes = PFN_PHYS(buffer->count);

	if (first < 0)
		return -ENOMEM;
	buffer->first_frame = first;
	buffer->taken = buffer->count;
	buffer->view = is_uncached(buffer) ? memattr_remap_uncached(PFN_PHYS(first), bytes) :
					     memremap(PFN_PHYS(first), bytes, MEMREMAP_WB);
	return 0;
}

static int map(struct buffer *buffer)
{
	/* For less than this, vmalloc_huge() takes small pages. */
	size_t min = PMD_SIZE * num_online_nodes(), bytes = PFN_PHYS(buffer->count);

	if (is_unmanaged(buffer))
		return map_unmanaged(buffer);
	if (buffer->pool || buffer->flags != KPROFILER_BUFFER_HUGE ||
	    min > max_t(size_t, bytes, SZ_128M))
		return map_pages(buffer);
	buffer->view = vmalloc_huge(max(bytes, min), GFP_KERNEL | __GFP_NOWARN);
	return 0;
}

/*
 * Nobody reads an uncached buffer, which would be slow to clear. But what the last user of its
 * frames left in a cache must not be found, or written back.
 */
static int clean(struct buffer *buffer)
{
	unsigned long i;
	int err = 0;

	for (i = 0; !err && i < buffer->count; i++) {
		if (is_uncached(buffer))
			memattr_flush_page(buffer->view + PFN_PHYS(i));
		else
			memset(buffer->view + PFN_PHYS(i), 0, PAGE_SIZE);
		err = breathe(buffer);
	}
	return err;
}

static void unmap(struct buffer *buffer)
{
	unsigned long i;

	/* The linear map of arm64 may have brought in lines that are stale by now. */
	for (i = 0; is_uncached(buffer) && i < buffer->count; i++) {
		memattr_flush_page(buffer->view + PFN_PHYS(i));
		cond_resched();
	}
	if (is_unmanaged(buffer))
		memunmap(buffer->view);
	else if (buffer->pages)
		vunmap(buffer->view);
	else
		vfree(buffer->view);
}

static void destroy(struct kref *ref)
{
	struct buffer *buffer = container_of(ref, struct buffer, ref);
	unsigned long i;

	if (buffer->view)
		unmap(buffer);
	for (i = 0; i < buffer->claimed; i += CLAIM_PAGES) {
		memattr_return_frames(buffer->pages + i, min(CLAIM_PAGES, buffer->claimed - i));
		cond_resched();
	}
	for (i = 0; i < buffer->taken; i++) {
		if (buffer->pool)
			pool_add_frame(buffer->pool, buffer_frame(buffer, i));
		else
			__free_page(buffer->pages[i]);
		cond_resched();
	}
	if (buffer->pool)
		pool_put(buffer->pool);
	kvfree(buffer->pages);
	kfree(buffer);
}

struct buffer *buffer_new(struct pool *pool, unsigned long count, u32 flags)
{
	unsigned long capacity = pool ? gen_pool_avail(pool->frames) : si_mem_available() / 4 * 3;
	struct buffer *buffer;
	int err;

	buffer = count > min_t(unsigned long, capacity, INT_MAX) ?
			 NULL :
			 kzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return ERR_PTR(-ENOMEM);
	kref_init(&buffer->ref);
	if (pool)
		pool_get(pool);
	buffer->pool = pool;
	buffer->count = count;
	buffer->flags = flags;

	err = map(buffer);
	if (!err)
		err = buffer->view ? clean(buffer) : -ENOMEM;
	if (!err)
		return buffer;
	buffer_put(buffer);
	return ERR_PTR(err);
}

void buffer_get(struct buffer *buffer)
{
	kref_get(&buffer->ref);
}

void buffer_put(struct buffer *buffer)
{
	kref_put(&buffer->ref, destroy);
}

/* vmalloc_huge() falls back without a word, and then its frames are not aligned blocks. */
static bool has_huge_pages(const struct buffer *buffer)
{
	unsigned long i;

	if (buffer->pool || buffer->pages || !IS_ALIGNED((unsigned long)buffer->view, PMD_SIZE))
		return false;
	for (i = 0; i < buffer->count; i++) {
		if (buffer_frame(buffer, i) % HUGE_PAGES != i % HUGE_PAGES)
			return false;
		cond_resched();
	}
	return true;
}

u32 buffer_inspect(const struct buffer *buffer)
{
	return (memattr_kernel_is_uncached(buffer->view) ? KPROFILER_BUFFER_UNCACHED : 0) |
	       (has_huge_pages(buffer) ? KPROFILER_BUFFER_HUGE : 0);
}

bool buffer_is_on_node(const struct buffer *buffer, int node)
{
	unsigned long i;

	for (i = 0; i < buffer->count; i++) {
		if (page_to_nid(pfn_to_page(buffer_frame(buffer, i))) != node)
			return false;
		cond_resched();
	}
	return true;
}
