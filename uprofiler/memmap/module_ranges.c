#include "memmap/module_ranges.h"

#include <sys/mman.h>

void module_add_page(range_list *ranges, remote_addr address, const struct vma *vma)
{
	struct kprofiler_range *last = ranges->count ? &ranges->at[ranges->count - 1] : NULL;
	struct kprofiler_range range = { .start = address, .bytes = page_bytes() };

	if (last && last->start + last->bytes == address && (!vma || vma->range.start != address)) {
		last->bytes += page_bytes();
		return;
	}
	if (vma) {
		range.mapping = (vma->prot & PROT_READ ? KPROFILER_MAP_READ : 0) |
				(vma->prot & PROT_WRITE ? KPROFILER_MAP_WRITE : 0) |
				(vma->prot & PROT_EXEC ? KPROFILER_MAP_EXEC : 0);
		if (vma->path[0] == '/') {
			range.mapping |= KPROFILER_MAP_FILE;
			range.file_offset = vma->file_offset + address - vma->range.start;
		}
	}
	vec_append(ranges, range);
}
