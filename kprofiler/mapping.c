// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>

#include "mapping.h"

struct mapping {
	struct kref ref; /* for each VMA */
	struct pool *pool;
	unsigned long count;
	unsigned long frames[];
};

static void mapping_free(struct kref *ref)
{
	struct mapping *mapping = container_of(ref, struct mapping, ref);

	while (mapping->count) {
		pool_add_frame(mapping->pool, mapping->frames[--mapping->count]);
		cond_resched();
	}
	pool_put(mapping->pool);
	kvfree(mapping);
}

static void mapping_open(struct vm_area_struct *vma)
{
	kref_get(&((struct mapping *)vma->vm_private_data)->ref);
}

static void mapping_close(struct vm_area_struct *vma)
{
	kref_put(&((struct mapping *)vma->vm_private_data)->ref, mapping_free);
}

static const struct vm_operations_struct mapping_operations = {
	.open = mapping_open,
	.close = mapping_close,
};

static int map_next_frame(struct mapping *mapping, struct vm_area_struct *vma)
{
	unsigned long address = vma->vm_start + mapping->count * PAGE_SIZE;
	long frame = pool_take_frame(mapping->pool);

	if (frame < 0)
		return -ENOMEM;
	mapping->frames[mapping->count++] = frame;
	pool_clear_frame(mapping->pool, frame);
	cond_resched();
	return remap_pfn_range(vma, address, frame, PAGE_SIZE, vma->vm_page_prot);
}

int mapping_fill(struct pool *pool, struct vm_area_struct *vma)
{
	struct mapping *mapping;
	int err = 0;

	/* A write to a private mapping would copy the page out of the pool. */
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff)
		return -EINVAL;
	if (vma_pages(vma) > gen_pool_avail(pool->frames))
		return -ENOMEM;
	mapping = kvzalloc(struct_size(mapping, frames, vma_pages(vma)), GFP_KERNEL);
	if (!mapping)
		return -ENOMEM;
	kref_init(&mapping->ref);
	pool_get(pool);
	mapping->pool = pool;

	while (!err && mapping->count < vma_pages(vma))
		err = map_next_frame(mapping, vma);
	if (err) {
		zap_vma_ptes(vma, vma->vm_start, vma->vm_end - vma->vm_start);
		kref_put(&mapping->ref, mapping_free);
		return err;
	}
	vma->vm_private_data = mapping;
	vma->vm_ops = &mapping_operations;
	return 0;
}
