/* Selects the top pages of a profile for moving, and reports those that could not be moved. */
#pragma once

#include "experiment/profile_result.h"
#include "pool/placer.h"

/* Special values for the @top of top_pages_init(). */
#define TOP_SIGNIFICANT 0
#define TOP_ALL SIZE_MAX

struct unmoved_record {
	enum region region;
	char *mapping;
	int64_t offset;
	char *reason;
	double share; /* fraction of the attempts to move it that failed */
};

typedef VEC(struct unmoved_record) unmoved_list;

/* A zeroed struct is a valid empty list. */
struct top_pages {
	const struct profile *profile;
	VEC(const struct page_record *) pages; /* most important first */
	uint32_t *indices; /* footprint index of each page, or MATCH_NONE */
};

/* Selects the first @top pages of @profile in @regions. @name is the profile's file name. */
FALLIBLE top_pages_init(struct top_pages *top_pages, const struct profile *profile,
			const char *name, unsigned int regions, size_t top);
void top_pages_deinit(struct top_pages *top_pages);
/* Looks the pages up in @footprint, fills in the indices, and returns how many were found. */
size_t top_pages_match(struct top_pages *top_pages, const struct mapping_table *mappings,
		       const struct footprint *footprint);

/* Warns of anything that may make a placement in these pools useless. @rest may be NULL. */
void top_pages_warn(const struct top_pages *top_pages, const struct pool *pool,
		    const struct pool *rest, warning_list *warnings);
/* Warns if pages can leave @pool because it does not pin them. @pool may be NULL. */
void top_pages_warn_unpinned(const struct pool *pool, warning_list *warnings);
/* Lists the pages that were not found or not moved, and warns of them. */
void top_pages_list_unmoved(const struct top_pages *top_pages, const struct placer *placer,
			    const struct mapping_table *mappings, const struct footprint *footprint,
			    unmoved_list *unmoved, warning_list *warnings);

extern const struct field unmoved_schema[];
/* Adds a line for each page, which --verbose prints. */
void unmoved_describe(const unmoved_list *unmoved, string_list *lines);
void unmoved_list_deinit(unmoved_list *unmoved);
