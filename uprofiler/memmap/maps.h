/* The kernel's view of an address space, from /proc. */
#pragma once

#include <sys/types.h>

#include "util/error.h"
#include "util/page.h"
#include "util/vec.h"

struct vma {
	struct range range;
	int prot;
	bool shared;
	uint64_t file_offset;
	dev_t device;
	ino_t inode;
	const char *path; /* a file, a name in brackets, or empty */

	/* Known only with MAPS_DETAILS. */
	bool resident, referenced;
	bool special; /* device memory or hugetlb */
	bool wants_huge_pages;
	bool may_have_huge_pages;
	bool lost_in_fork; /* MADV_DONTFORK or MADV_WIPEONFORK */
	bool sealed; /* by mseal(), so it cannot be unmapped or protected */
	bool is_shadow_stack; /* of x86, or arm64's guarded control stack; a store to it faults */
	bool has_tags; /* of arm64's Memory Tagging Extension (MTE) */
};

struct maps {
	VEC(struct vma) vmas; /* sorted by address */
	char *text;
	pid_t tid; /* the thread whose view this is */
};

enum maps_depth {
	MAPS_BRIEF,
	MAPS_DETAILS,
};

FALLIBLE maps_read(struct maps *maps, pid_t tid, enum maps_depth depth);
/* Parses the @text of a maps or smaps file, and takes ownership of it. Skips malformed lines. */
void maps_parse(struct maps *maps, char *text);
void maps_deinit(struct maps *maps);
const struct vma *maps_find(const struct maps *maps, remote_addr address);
