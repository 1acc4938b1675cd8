// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "buffer.h"
#include "compat.h"
#include "pool_mmap.h"

static void mapping_vm_open(struct vm_area_struct *vma)
{
	buffer_get(vma->vm_private_data);
}

static void mapping_vm_close(struct vm_area_struct *vma)
{
	buffer_put(vma->vm_private_data);
}

static const struct vm_operations_struct mapping_vm_ops = {
	.open = mapping_vm_open,
	.close = mapping_vm_close,
};

int mapping_mmap(struct pool *pool, struct vm_area_struct *vma)
{
	struct buffer *buffer;
	unsigned long i;
	int err = 0;

	/* A write to a private mapping would copy the page out of the pool. */
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff)
		return -EINVAL;
	buffer = buffer_new(pool, vma_pages(vma), 0);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);

	for (i = 0; !err && i < buffer->nr_pages; i++) {
		err = remap_pfn_range(vma, vma->vm_start + PFN_PHYS(i), buffer_frame(buffer, i),
				      PAGE_SIZE, vma->vm_page_prot);
		cond_resched();
	}
	if (err) {
		compat_zap_pfn_vma(vma);
		buffer_put(buffer);
		return err;
	}
	vma->vm_private_data = buffer;
	vma->vm_ops = &mapping_vm_ops;
	return 0;
}
