/* The top pages of a profile, as they are to be moved, and what could be done about them. */
#pragma once

#include "experiment/profile_result.h"
#include "pool/placer.h"

#define TOP_SIGNIFICANT 0
#define TOP_ALL SIZE_MAX

struct unmoved_record {
	enum region region;
	char *mapping;
	int64_t offset;
	char *reason;
	double share; /* of the trials that were to move it */
};

typedef VEC(struct unmoved_record) unmoved_list;

/* All zeroes is no pages. */
struct top_pages {
	const struct profile *profile;
	VEC(const struct page_record *) pages; /* most important first */
	uint32_t *indices; /* into the footprint, or MATCH_NONE */
};

/* The first @top pages in @regions. @name is the profile's file. */
FALLIBLE top_pages_init(struct top_pages *top_pages, const struct profile *profile,
			const char *name, unsigned int regions, size_t top);
void top_pages_deinit(struct top_pages *top_pages);
/* Fills in the indices, and returns how many pages were found. */
size_t top_pages_match(struct top_pages *top_pages, const struct mapping_table *mappings,
		       const struct footprint *footprint);

/* Warns of what may keep the choice from doing any good in these pools. @rest may be NULL. */
void top_pages_warn(const struct top_pages *top_pages, const struct pool *pool,
		    const struct pool *rest, warning_list *warnings);
/* @pool may be NULL. */
void top_pages_warn_unpinned(const struct pool *pool, warning_list *warnings);
/* Lists the pages that were not found or not moved, and warns of them. */
void top_pages_account(const struct top_pages *top_pages, const struct placer *placer,
		       const struct mapping_table *mappings, const struct footprint *footprint,
		       unmoved_list *unmoved, warning_list *warnings);

extern const struct field unmoved_schema[];
/* Adds a line for each page, which --verbose prints. */
void unmoved_describe(const unmoved_list *unmoved, word_list *lines);
void unmoved_list_deinit(unmoved_list *unmoved);
