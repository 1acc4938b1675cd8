// SPDX-License-Identifier: GPL-2.0
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "compat.h"
#include "memattr.h"

/* The most pages whose direct mapping is changed between two chances to reschedule. */
#define DIRECT_MAP_BATCH 512UL
#define PAGES_PER_PMD (PMD_SIZE / PAGE_SIZE)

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
	return vmalloc_to_pfn(buffer->vaddr + PFN_PHYS(index));
}

/*
 * Reschedules if needed, and returns -EINTR if a signal should abort the allocation. A buffer
 * without flags may be for mmap(), whose callers do not expect EINTR, so only a fatal signal aborts
 * it.
 */
static int resched_and_check_signals(const struct buffer *buffer)
{
	cond_resched();
	if (buffer->flags ? signal_pending(current) : fatal_signal_pending(current))
		return -EINTR;
	return 0;
}

static struct page *buffer_alloc_page(struct buffer *buffer)
{
	long frame;

	if (!buffer->pool)
		return alloc_page(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	frame = pool_take_frame(buffer->pool);
	return frame < 0 ? NULL : pfn_to_page(frame);
}

static int map_pages(struct buffer *buffer)
{
	pgprot_t prot = is_uncached(buffer) ? memattr_uncached_pgprot() : PAGE_KERNEL;
	unsigned long count;
	int err;

	buffer->pages =
		kvcalloc(buffer->nr_pages, sizeof(*buffer->pages), GFP_KERNEL | __GFP_NOWARN);
	if (!buffer->pages)
		return -ENOMEM;
	for (; buffer->nr_allocated < buffer->nr_pages; buffer->nr_allocated++) {
		if (resched_and_check_signals(buffer))
			return -EINTR;
		buffer->pages[buffer->nr_allocated] = buffer_alloc_page(buffer);
		if (!buffer->pages[buffer->nr_allocated])
			return -ENOMEM;
	}
	while (is_uncached(buffer) && buffer->nr_uncached < buffer->nr_pages) {
		count = min(DIRECT_MAP_BATCH, buffer->nr_pages - buffer->nr_uncached);
		if (resched_and_check_signals(buffer))
			return -EINTR;
		err = memattr_uncache_direct_map(buffer->pages + buffer->nr_uncached, count);
		if (err)
			return err;
		buffer->nr_uncached += count;
	}
	buffer->vaddr = vmap(buffer->pages, buffer->nr_pages, VM_MAP, prot);
	return 0;
}

/*
 * Maps contiguous frames of an unmanaged pool. Such memory is mapped only while it is in use, so an
 * uncached mapping has no cached alias.
 */
static int map_unmanaged(struct buffer *buffer)
{
	long first = pool_take_contiguous(buffer->pool, buffer->nr_pages);
	size_t bytes = PFN_PHYS(buffer->nr_pages);

	if (first < 0)
		return -ENOMEM;
	buffer->first_frame = first;
	buffer->nr_allocated = buffer->nr_pages;
	buffer->vaddr = is_uncached(buffer) ? memattr_remap_uncached(PFN_PHYS(first), bytes) :
					      memremap(PFN_PHYS(first), bytes, MEMREMAP_WB);
	return 0;
}

/* Allocates and maps the frames. If only the mapping fails, this returns 0 and vaddr is NULL. */
static int buffer_map(struct buffer *buffer)
{
	/* Below one huge page for each node, vmalloc_huge() uses small pages. */
	size_t min_huge_bytes = PMD_SIZE * num_online_nodes();
	size_t bytes = PFN_PHYS(buffer->nr_pages);

	if (is_unmanaged(buffer))
		return map_unmanaged(buffer);
	if (buffer->pool || buffer->flags != KPROFILER_BUFFER_HUGE ||
	    min_huge_bytes > max_t(size_t, bytes, SZ_128M))
		return map_pages(buffer);
	buffer->vaddr = compat_vmalloc_huge(max(bytes, min_huge_bytes), GFP_KERNEL | __GFP_NOWARN);
	return 0;
}

/*
 * Zeroes a cached buffer, or flushes an uncached one. Zeroing uncached memory would be slow, and
 * user space never sees its contents. But the previous user's cache lines must neither be hit nor
 * be written back.
 */
static int buffer_clear(struct buffer *buffer)
{
	unsigned long i;
	int err = 0;

	for (i = 0; !err && i < buffer->nr_pages; i++) {
		if (is_uncached(buffer))
			memattr_flush_page(buffer->vaddr + PFN_PHYS(i));
		else
			memset(buffer->vaddr + PFN_PHYS(i), 0, PAGE_SIZE);
		err = resched_and_check_signals(buffer);
	}
	return err;
}

static void buffer_unmap(struct buffer *buffer)
{
	unsigned long i;

	/* On arm64, the cacheable linear map may have fetched lines that are stale by now. */
	for (i = 0; is_uncached(buffer) && i < buffer->nr_pages; i++) {
		memattr_flush_page(buffer->vaddr + PFN_PHYS(i));
		cond_resched();
	}
	if (is_unmanaged(buffer))
		memunmap(buffer->vaddr);
	else if (buffer->pages)
		vunmap(buffer->vaddr);
	else
		vfree(buffer->vaddr);
}

static void buffer_release(struct kref *ref)
{
	struct buffer *buffer = container_of(ref, struct buffer, ref);
	unsigned long i;

	if (buffer->vaddr)
		buffer_unmap(buffer);
	for (i = 0; i < buffer->nr_uncached; i += DIRECT_MAP_BATCH) {
		memattr_restore_direct_map(buffer->pages + i,
					   min(DIRECT_MAP_BATCH, buffer->nr_uncached - i));
		cond_resched();
	}
	for (i = 0; i < buffer->nr_allocated; i++) {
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

struct buffer *buffer_new(struct pool *pool, unsigned long nr_pages, u32 flags)
{
	unsigned long capacity = pool ? gen_pool_avail(pool->frames) : si_mem_available() / 4 * 3;
	struct buffer *buffer;
	int err;

	if (nr_pages > min_t(unsigned long, capacity, INT_MAX))
		return ERR_PTR(-ENOMEM);
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return ERR_PTR(-ENOMEM);
	kref_init(&buffer->ref);
	if (pool)
		pool_get(pool);
	buffer->pool = pool;
	buffer->nr_pages = nr_pages;
	buffer->flags = flags;

	err = buffer_map(buffer);
	if (!err)
		err = buffer->vaddr ? buffer_clear(buffer) : -ENOMEM;
	if (err) {
		buffer_put(buffer);
		return ERR_PTR(err);
	}
	return buffer;
}

void buffer_get(struct buffer *buffer)
{
	kref_get(&buffer->ref);
}

void buffer_put(struct buffer *buffer)
{
	kref_put(&buffer->ref, buffer_release);
}

/*
 * Returns whether the buffer is in huge pages. vmalloc_huge() silently falls back to small pages,
 * which shows in frames that do not form aligned blocks.
 */
static bool has_huge_pages(const struct buffer *buffer)
{
	unsigned long i;

	if (buffer->pool || buffer->pages || !IS_ALIGNED((unsigned long)buffer->vaddr, PMD_SIZE))
		return false;
	for (i = 0; i < buffer->nr_pages; i++) {
		if (buffer_frame(buffer, i) % PAGES_PER_PMD != i % PAGES_PER_PMD)
			return false;
		cond_resched();
	}
	return true;
}

u32 buffer_actual_flags(const struct buffer *buffer)
{
	return (memattr_kernel_is_uncached(buffer->vaddr) ? KPROFILER_BUFFER_UNCACHED : 0) |
	       (has_huge_pages(buffer) ? KPROFILER_BUFFER_HUGE : 0);
}

bool buffer_is_on_node(const struct buffer *buffer, int node)
{
	unsigned long i;

	for (i = 0; i < buffer->nr_pages; i++) {
		if (page_to_nid(pfn_to_page(buffer_frame(buffer, i))) != node)
			return false;
		cond_resched();
	}
	return true;
}
