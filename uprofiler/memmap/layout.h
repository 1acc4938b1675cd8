/*
 * Tracks where each named mapping lies in one process. The kernel merges adjacent mappings and may
 * place them differently in each run, so the layout follows the target's own system calls to keep
 * them apart.
 */
#pragma once

#include "arch/arch.h"
#include "memmap/mapping_table.h"
#include "memmap/maps.h"
#include "memmap/region.h"

/* A contiguous part of one mapping, with the same protection throughout. */
struct area {
	struct range range;
	remote_addr origin; /* where the mapping's page 0 is, or would be */
	mapping_id mapping;
	enum region region;
	int prot;
	bool shared;
	bool special; /* device memory and the like, which bbprof never touches */
};

struct layout {
	VEC(struct area) areas; /* sorted by address, and disjoint */
	struct mapping_table *mappings;
	uint32_t temporary_count; /* temporary files that have been mapped */
	uint64_t temporary_inode; /* of the last of them */
	uint32_t anon_count; /* anonymous mappings made so far, which numbers the next one */
	struct range heap; /* the program break's first and current value */
};

void layout_copy(struct layout *copy, const struct layout *layout);
void layout_deinit(struct layout *layout);

/* Puts @area in place of whatever was there. */
void layout_set_area(struct layout *layout, struct area area);
/* Returns the first area that ends after @address. Iterate from it while layout_within() holds. */
const struct area *layout_first(const struct layout *layout, remote_addr address);
bool layout_within(const struct layout *layout, const struct area *area, struct range range);
/* Whether bbprof may read, and so measure, the pages of @area. */
bool area_is_measurable(const struct area *area);

static inline int64_t area_offset(const struct area *area, remote_addr address)
{
	return (int64_t)(address - area->origin) / (int64_t)page_bytes();
}

/* The ranges that a system call touches. Unused ones are empty. */
struct syscall_ranges {
	struct range ranges[2];
};

/* Returns the memory that @call, which is about to run, may unmap, move, protect or discard. */
struct syscall_ranges layout_at_risk(const struct layout *layout, const struct syscall *call);
/* Updates the layout after thread @tid has finished @call. Returns the ranges that may differ. */
struct syscall_ranges layout_follow(struct layout *layout, pid_t tid, const struct syscall *call);

/*
 * Rebuilds the layout from @maps at the function's entry, where the stack pointer is @sp. Known
 * areas keep their names, and ELF objects and stacks get theirs.
 */
void layout_rebuild(struct layout *layout, const struct maps *maps, remote_addr sp,
		    uint64_t stack_limit_bytes);
