/* Who owns the bytes of the heap, of anonymous mappings and of the stack, under names that last. */
#pragma once

#include "memmap/footprint.h"

struct claim {
	int64_t start, end; /* in bytes from the mapping's page 0 */
	mapping_id mapping;
	uint8_t region;
	uint32_t name;
};

/* All zeroes is nobody. */
struct owners {
	VEC(char *) names;
	VEC(struct claim) claims; /* a later one replaces what it overlaps */
};

/* Takes over @name, and returns its index. */
uint32_t owners_add_name(struct owners *owners, char *name);
void owners_claim(struct owners *owners, const struct layout *layout, struct range range,
		  uint32_t name);
void owners_deinit(struct owners *owners);

struct owner {
	const char *name; /* or NULL */
	int64_t offset_bytes; /* of the page, in one of that owner's claims */
};

/* For each page of @footprint, the name that has most of it. For the caller to free. */
struct owner *owners_of_pages(const struct owners *owners, const struct footprint *footprint);
