#include "memmap/layout.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "util/text.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

void layout_copy(struct layout *copy, const struct layout *layout)
{
	*copy = *layout;
	copy->areas.capacity = layout->areas.count;
	copy->areas.at = xcalloc(layout->areas.count, sizeof(struct area));
	if (layout->areas.count)
		memcpy(copy->areas.at, layout->areas.at, layout->areas.count * sizeof(struct area));
}

void layout_deinit(struct layout *layout)
{
	vec_free(&layout->areas);
}

static size_t first_index(const struct layout *layout, remote_addr address)
{
	size_t low = 0, high = layout->areas.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (layout->areas.at[middle].range.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct area *layout_first(const struct layout *layout, remote_addr address)
{
	return layout->areas.at ? layout->areas.at + first_index(layout, address) : NULL;
}

bool layout_within(const struct layout *layout, const struct area *area, struct range range)
{
	return area && area < layout->areas.at + layout->areas.count &&
	       area->range.start < range.end && range.start < range.end;
}

bool area_is_measurable(const struct area *area)
{
	return (area->prot & PROT_READ) && !area->special;
}

static void insert(struct layout *layout, size_t index, struct area area)
{
	vec_append(&layout->areas, area);
	memmove(layout->areas.at + index + 1, layout->areas.at + index,
		(layout->areas.count - 1 - index) * sizeof(area));
	layout->areas.at[index] = area;
}

/* Splits any area that spans @address, and returns the index of the first area from there on. */
static size_t split_at(struct layout *layout, remote_addr address)
{
	size_t index = first_index(layout, address);

	if (index == layout->areas.count || layout->areas.at[index].range.start >= address)
		return index;
	insert(layout, index, layout->areas.at[index]);
	layout->areas.at[index].range.end = address;
	layout->areas.at[index + 1].range.start = address;
	return index + 1;
}

/* Removes @range from the layout, and returns the index at which an area for it would go. */
static size_t erase(struct layout *layout, struct range range)
{
	size_t first = split_at(layout, range.start), last = split_at(layout, range.end);

	if (last > first) {
		memmove(layout->areas.at + first, layout->areas.at + last,
			(layout->areas.count - last) * sizeof(struct area));
		layout->areas.count -= last - first;
	}
	return first;
}

static bool can_merge(const struct area *a, const struct area *b)
{
	return a->range.end == b->range.start && a->origin == b->origin &&
	       a->mapping == b->mapping && a->region == b->region && a->prot == b->prot &&
	       a->shared == b->shared && a->special == b->special;
}

void layout_set_area(struct layout *layout, struct area area)
{
	if (area.range.start >= area.range.end)
		return;

	size_t index = erase(layout, area.range);

	if (index && can_merge(&layout->areas.at[index - 1], &area))
		layout->areas.at[index - 1].range.end = area.range.end;
	else
		insert(layout, index, area);
}

static const struct area *find(const struct layout *layout, remote_addr address)
{
	const struct area *area = layout_first(layout, address);

	return layout_within(layout, area, (struct range){ address, address + 1 }) ? area : NULL;
}

static struct range pages_of(remote_addr start, uint64_t bytes)
{
	return (struct range){ page_floor(start), page_ceil(start + bytes) };
}

static bool discards_pages(int advice)
{
	/* MADV_DONTNEED_LOCKED and MADV_GUARD_INSTALL, which older headers lack. */
	const int dontneed_locked = 24, guard_install = 102;

	return advice == MADV_DONTNEED || advice == dontneed_locked || advice == MADV_FREE ||
	       advice == MADV_REMOVE || advice == guard_install;
}

struct syscall_ranges layout_at_risk(const struct layout *layout, const struct syscall *call)
{
	const uint64_t *args = call->args;
	struct syscall_ranges first = { { pages_of(args[0], args[1]) } }, none = { 0 };

	switch (call->number) {
	case SYS_brk:
		if (args[0] < layout->heap.start || args[0] >= layout->heap.end)
			return none;
		return (struct syscall_ranges){ { { page_ceil(args[0]),
						    page_ceil(layout->heap.end) } } };
	case SYS_mmap:
		return args[3] & MAP_FIXED ? first : none;
	case SYS_mremap:
		if (args[3] & MREMAP_FIXED)
			first.ranges[1] = pages_of(args[4], args[2]);
		return first;
	case SYS_madvise:
		return discards_pages((int)args[2]) ? first : none;
	case SYS_munmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return first;
	default:
		return none;
	}
}

static struct area anon_area(struct layout *layout, struct range range)
{
	return (struct area){ range, range.start, MAPPING_FIRST_ANON + layout->anon_count++,
			      .region = REGION_ANON };
}

static struct area file_area(struct layout *layout, struct range range, const char *path,
			     uint64_t file_offset)
{
	return (struct area){ range, range.start - file_offset,
			      mapping_table_file(layout->mappings, path), .region = REGION_FILE };
}

static struct area heap_area(const struct layout *layout)
{
	struct range range = { page_floor(layout->heap.start), page_ceil(layout->heap.end) };

	return (struct area){ range, range.start, MAPPING_HEAP, REGION_HEAP,
			      .prot = PROT_READ | PROT_WRITE };
}

static struct range follow_brk(struct layout *layout, remote_addr new_break)
{
	remote_addr old_end = page_ceil(layout->heap.end), new_end = page_ceil(new_break);

	if (!layout->heap.start) {
		layout->heap.start = new_break;
		old_end = page_floor(new_break);
	}
	layout->heap.end = new_break;

	struct area grown = heap_area(layout);

	grown.range.start = old_end;
	if (new_end < old_end)
		erase(layout, (struct range){ new_end, old_end });
	layout_set_area(layout, grown);
	return grown.range;
}

static struct area temporary_area(struct layout *layout, struct range range, const char *path,
				  uint64_t inode, uint64_t file_offset)
{
	layout->temporary_count += inode != layout->temporary_inode;
	layout->temporary_inode = inode;
	return (struct area){ range, range.start - file_offset,
			      mapping_table_temporary(layout->mappings, layout->temporary_count,
						      path),
			      .region = REGION_FILE };
}

static struct range follow_mmap(struct layout *layout, pid_t tid, const struct syscall *call)
{
	struct range range = pages_of(call->result, call->args[1]);
	uint64_t flags = call->args[3];
	struct area area;

	if (flags & MAP_ANONYMOUS) {
		area = anon_area(layout, range);
	} else {
		AUTO_FREE char *link = xasprintf("/proc/%d/fd/%d", tid, (int)call->args[4]);
		char path[PATH_MAX] = "";
		struct stat info;
		bool known = readlink(link, path, sizeof(path) - 1) > 0 && !stat(link, &info);

		if (known && strcmp(path, "/dev/zero") == 0) {
			area = anon_area(layout, range);
		} else if (known && S_ISREG(info.st_mode) &&
			   mapping_table_is_temporary(layout->mappings, link)) {
			area = temporary_area(layout, range, path, info.st_ino, call->args[5]);
		} else {
			area = file_area(layout, range, path, call->args[5]);
			area.special = !known || !S_ISREG(info.st_mode);
		}
	}
	area.prot = (int)call->args[2];
	area.shared = flags & MAP_SHARED;
	area.special |= !!(flags & MAP_HUGETLB);
	layout_set_area(layout, area);
	return range;
}

static struct range follow_mremap(struct layout *layout, const struct syscall *call)
{
	const struct area *old = find(layout, call->args[0]);
	struct area area = old ? *old : (struct area){ 0 };

	if (!(call->args[3] & MREMAP_DONTUNMAP))
		erase(layout, pages_of(call->args[0], call->args[1]));
	area.range = pages_of(call->result, call->args[2]);
	area.origin += call->result - call->args[0];
	if (old)
		layout_set_area(layout, area);
	return area.range;
}

static void follow_mprotect(struct layout *layout, struct range range, int prot)
{
	size_t first = split_at(layout, range.start), last = split_at(layout, range.end);

	for (size_t i = first; i < last; i++)
		layout->areas.at[i].prot = prot;
}

struct syscall_ranges layout_follow(struct layout *layout, pid_t tid, const struct syscall *call)
{
	struct syscall_ranges changed = layout_at_risk(layout, call);

	if (syscall_failed(call->result))
		return changed;
	switch (call->number) {
	case SYS_brk:
		changed.ranges[1] = follow_brk(layout, call->result);
		break;
	case SYS_mmap:
		changed.ranges[0] = follow_mmap(layout, tid, call);
		break;
	case SYS_mremap:
		changed.ranges[1] = follow_mremap(layout, call);
		break;
	case SYS_munmap:
		erase(layout, changed.ranges[0]);
		break;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		follow_mprotect(layout, changed.ranges[0], (int)call->args[2]);
		break;
	default:
		break;
	}
	return changed;
}

/*
 * Names the areas of ELF objects. Each is one mapping, from its first segment to the end of its
 * bss.
 */
static void name_objects(struct layout *names, const struct maps *maps)
{
	vec_each(vma, &maps->vmas) {
		if (!(vma->prot & PROT_EXEC) || vma->path[0] != '/' || vma->special)
			continue;

		mapping_id id;
		const struct object *object = mapping_table_load(names->mappings, maps, vma, &id);
		uint64_t bias;

		if (!object || !object_bias(object, vma->range.start, vma->file_offset, &bias))
			continue;
		vec_each(segment, &object->segments) {
			enum region region = id != MAPPING_PROGRAM   ? REGION_LIBS :
					     segment->p_flags & PF_X ? REGION_TEXT :
								       REGION_DATA;

			layout_set_area(
				names,
				(struct area){ pages_of(bias + segment->p_vaddr, segment->p_memsz),
					       bias + object->span.start, id, .region = region });
		}
	}
}

/*
 * Names the main stack, and the stack that @sp is in. Offsets in the latter count from @sp's page.
 */
static void name_stacks(struct layout *names, const struct maps *maps, remote_addr sp)
{
	const struct vma *own = maps_find(maps, sp);
	const struct area *known;

	vec_each(vma, &maps->vmas) {
		if (strcmp(vma->path, "[stack]") == 0)
			layout_set_area(names, (struct area){ vma->range, vma->range.end,
							      MAPPING_MAIN_STACK,
							      .region = REGION_STACK });
	}
	/* A stack that the program keeps in its heap or its data keeps that mapping's name. */
	known = find(names, sp);
	if (known && (known->region == REGION_ANON || known->region == REGION_STACK))
		layout_set_area(names, (struct area){ known->range, page_floor(sp), MAPPING_STACK,
						      .region = REGION_STACK });
	else if (!known && own)
		layout_set_area(names, (struct area){ own->range, page_floor(sp), MAPPING_STACK,
						      .region = REGION_STACK });
}

static bool belongs_to_kernel(const struct vma *vma)
{
	return vma->path[0] == '[' && strcmp(vma->path, "[heap]") != 0 &&
	       strcmp(vma->path, "[stack]") != 0 && !text_starts_with(vma->path, "[anon");
}

/* Adds @vma to @layout. Parts that @names covers keep their names, and the rest get new ones. */
static void add_vma(struct layout *layout, const struct layout *names, const struct vma *vma)
{
	for (remote_addr at = vma->range.start; at < vma->range.end;) {
		struct range rest = { at, vma->range.end };
		const struct area *next = layout_first(names, at);
		bool has_next = layout_within(names, next, rest);
		struct area area;

		if (has_next && next->range.start <= at) {
			area = *next;
			area.range = (struct range){ at, MIN(next->range.end, rest.end) };
		} else {
			if (has_next)
				rest.end = next->range.start;
			area = vma->path[0] == '/' ?
				       file_area(layout, rest, vma->path,
						 vma->file_offset + at - vma->range.start) :
				       anon_area(layout, rest);
		}
		/* A shadow stack shows as rw-p, but it can be neither prefaulted nor restored. */
		area.prot = vma->is_shadow_stack ? PROT_NONE : vma->prot;
		area.shared = vma->shared;
		area.special |= vma->special;
		layout_set_area(layout, area);
		at = area.range.end;
	}
}

/*
 * Extends the main stack's area down to its size limit, or to the mapping that ends at @floor. The
 * stack grows without a system call, so its growth cannot be followed later.
 */
static void extend_stack(struct layout *layout, const struct vma *stack, remote_addr floor,
			 uint64_t limit_bytes)
{
	struct area below = *find(layout, stack->range.start);

	below.range.end = stack->range.start;
	below.range.start =
		page_ceil(stack->range.end - MIN(limit_bytes, stack->range.end - floor));
	layout_set_area(layout, below);
}

void layout_rebuild(struct layout *layout, const struct maps *maps, remote_addr sp,
		    uint64_t stack_limit_bytes)
{
	CLEANUP(layout_deinit) struct layout names;
	remote_addr floor = 0;

	layout_copy(&names, layout);
	name_objects(&names, maps);
	name_stacks(&names, maps, sp);

	layout->areas.count = 0;
	vec_each(vma, &maps->vmas) {
		if (!belongs_to_kernel(vma))
			add_vma(layout, &names, vma);
		if (strcmp(vma->path, "[stack]") == 0)
			extend_stack(layout, vma, floor, stack_limit_bytes);
		floor = vma->range.end;
	}
}
