// SPDX-License-Identifier: GPL-2.0
#include <linux/hugetlb.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "request.h"

int request_refuse(struct page_request *request, u32 index, enum kprofiler_refusal reason)
{
	static const int errors[] = {
		[KPROFILER_REFUSED_MALFORMED] = -EINVAL,   [KPROFILER_REFUSED_ORDER] = -EINVAL,
		[KPROFILER_REFUSED_UNMAPPED] = -EFAULT,	   [KPROFILER_REFUSED_MISMATCH] = -ESTALE,
		[KPROFILER_REFUSED_SHARED] = -EOPNOTSUPP,  [KPROFILER_REFUSED_DEVICE] = -EOPNOTSUPP,
		[KPROFILER_REFUSED_HUGETLB] = -EOPNOTSUPP, [KPROFILER_REFUSED_HELD] = -EEXIST,
	};

	request->head.refusal = reason;
	request->head.refused_range = index;
	return errors[reason];
}

static bool range_is_valid(const struct kprofiler_range *range)
{
	return range->bytes && PAGE_ALIGNED(range->start | range->bytes | range->file_offset) &&
	       range->start + range->bytes > range->start && !range->reserved &&
	       !(range->mapping & ~KPROFILER_MAP_ALL);
}

static int check_ranges(struct page_request *request)
{
	u64 end = 0;
	u32 i;

	for (i = 0; i < request->head.count; i++) {
		const struct kprofiler_range *range = &request->ranges[i];

		if (!range_is_valid(range))
			return request_refuse(request, i, KPROFILER_REFUSED_MALFORMED);
		if (range->start < end)
			return request_refuse(request, i, KPROFILER_REFUSED_ORDER);
		end = range->start + range->bytes;
		/* Disjoint ranges cannot make this overflow. */
		request->pages += range->bytes >> PAGE_SHIFT;
	}
	return 0;
}

int request_init(struct page_request *request, const struct kprofiler_request __user *from)
{
	struct kprofiler_request *head = &request->head;
	struct kprofiler_range *ranges;

	memset(request, 0, sizeof(*request));
	if (copy_from_user(head, from, sizeof(*head)))
		return -EFAULT;
	head->refusal = KPROFILER_REFUSED_NOTHING;
	head->refused_range = 0;
	if (head->version != KPROFILER_VERSION)
		return -EPROTO;
	if (head->flags)
		return -EINVAL;
	if (head->count > KPROFILER_MAX_RANGES)
		return -E2BIG;

	ranges = vmemdup_user(u64_to_user_ptr(head->ranges), head->count * sizeof(*ranges));
	if (IS_ERR(ranges))
		return PTR_ERR(ranges);
	request->ranges = ranges;
	return check_ranges(request);
}

void request_deinit(struct page_request *request)
{
	kvfree(request->ranges);
}

static bool vma_matches_range(const struct vm_area_struct *vma, const struct kprofiler_range *range)
{
	u32 mapping = (vma->vm_flags & VM_READ ? KPROFILER_MAP_READ : 0) |
		      (vma->vm_flags & VM_WRITE ? KPROFILER_MAP_WRITE : 0) |
		      (vma->vm_flags & VM_EXEC ? KPROFILER_MAP_EXEC : 0) |
		      (vma->vm_file ? KPROFILER_MAP_FILE : 0);
	u64 file_offset = ((u64)vma->vm_pgoff << PAGE_SHIFT) + range->start - vma->vm_start;

	return range->mapping == mapping && range->file_offset == (vma->vm_file ? file_offset : 0);
}

static enum kprofiler_refusal check_mapping(struct mm_struct *mm,
					    const struct kprofiler_range *range)
{
	const vm_flags_t special =
		VM_IO | VM_PFNMAP | VM_MIXEDMAP | VM_MTE | VM_SHADOW_STACK | VM_DROPPABLE;
	struct vm_area_struct *vma = compat_vma_lookup(mm, range->start);

	if (!vma || range->start + range->bytes > vma->vm_end)
		return KPROFILER_REFUSED_UNMAPPED;
	if (is_vm_hugetlb_page(vma))
		return KPROFILER_REFUSED_HUGETLB;
	/* Drivers and the vDSO set VM_DONTEXPAND. */
	if (vma->vm_flags & (special | VM_DONTEXPAND) || vma_is_dax(vma))
		return KPROFILER_REFUSED_DEVICE;
	if ((vma->vm_flags & (VM_SHARED | VM_MAYWRITE)) != VM_MAYWRITE)
		return KPROFILER_REFUSED_SHARED;
	return vma_matches_range(vma, range) ? KPROFILER_REFUSED_NOTHING :
					       KPROFILER_REFUSED_MISMATCH;
}

int request_check_mappings(struct page_request *request, struct mm_struct *mm)
{
	u32 i;

	for (i = 0; i < request->head.count; i++) {
		enum kprofiler_refusal refusal = check_mapping(mm, &request->ranges[i]);

		if (refusal != KPROFILER_REFUSED_NOTHING)
			return request_refuse(request, i, refusal);
		cond_resched();
	}
	return 0;
}
