/*
 * Gives objects of a running process huge pages, and takes them away again. Each pause collapses or
 * splits one huge page, and the pauses are paced like those of live trials.
 */
#pragma once

#include "live/live_pacer.h"
#include "plan/located_objects.h"

/* An aligned range of the size of a huge page, nearly all of which is in use. */
struct live_block {
	remote_addr start;
	size_t object; /* an index into the promoter's objects */
	bool is_huge; /* the promoter has collapsed it */
};

/* A zeroed promoter has no objects. */
struct live_promoter {
	struct live_pacer *pacer;
	uint64_t huge_bytes;
	located_object_list objects; /* those that have blocks */
	VEC(struct live_block) blocks;
	bool has_huge_pages; /* some object was left out because it gets huge pages already */
};

/* Finds the objects of the pacer's process, which must be attached. */
FALLIBLE live_promoter_init(struct live_promoter *promoter, struct live_pacer *pacer,
			    uint64_t huge_bytes);
void live_promoter_deinit(struct live_promoter *promoter);
/* Appends the objects to @objects. */
void live_promoter_list(const struct live_promoter *promoter, plan_object_list *objects);
/* Returns whether the process has an object of a plan. */
bool live_promoter_has(const struct live_promoter *promoter, const struct plan_object *key);

/* Gives the objects of @plan huge pages, and takes them from all others. @plan may be NULL. */
FALLIBLE live_promoter_try(struct live_promoter *promoter, const struct plan *plan);
/* Takes away all huge pages that it has tried. After an interrupt, the detach does that at once. */
void live_promoter_undo(struct live_promoter *promoter);
/* Applies @plan for good, also to pages that are touched later. *@bytes is what was collapsed. */
FALLIBLE live_promoter_keep(struct live_promoter *promoter, const struct plan *plan,
			    uint64_t *bytes);
