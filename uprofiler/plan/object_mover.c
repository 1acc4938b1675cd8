#include "plan/object_mover.h"

#include "experiment/profile_match.h"
#include "target/alloc_tracker.h"
#include "target/call_timing.h"

typedef VEC(uint32_t) index_list;

static bool has_allocations(const struct plan *plan)
{
	vec_each(object, &plan->objects) {
		if (!object->mapping)
			return true;
	}
	return false;
}

static int64_t page_at(int64_t offset_bytes)
{
	return (offset_bytes & -(int64_t)page_bytes()) / (int64_t)page_bytes();
}

/* Appends the pages from @first to the one that holds the byte before @end_bytes. */
static void add_pages(struct footprint *footprint, struct page first, int64_t end_bytes)
{
	for (; first.offset <= page_at(end_bytes - 1); first.offset++)
		vec_append(&footprint->pages, first);
}

/* Appends the pages of the objects that the plan names by their place in a mapping. */
static void add_mapped_objects(const struct object_mover *mover, const struct target *target,
			       struct footprint *footprint)
{
	vec_each(object, &mover->plan->objects) {
		struct page_record record = { object->region, object->mapping,
					      .offset = page_at(object->offset_bytes) };
		struct page first;

		if (object->mapping && match_key(&target->mappings, mover->method, &record, &first))
			add_pages(footprint, first, object->offset_bytes + object->bytes);
	}
}

/* Returns whether a page at @offset_bytes in a block from @stack is planned. INT64_MIN is any page.
 */
static bool is_planned(const struct plan *plan, const string_list *stack, int64_t offset_bytes)
{
	vec_each(object, &plan->objects) {
		bool covers = object->whole || offset_bytes == INT64_MIN ||
			      (offset_bytes > object->offset_bytes - (int64_t)page_bytes() &&
			       offset_bytes < object->offset_bytes + object->bytes);

		if (!object->mapping && covers && alloc_stack_has_name(stack, object->name))
			return true;
	}
	return false;
}

/* Appends the pages of the plan's allocations, except those that a later block has taken over. */
static void add_allocations(const struct plan *plan, const struct alloc_map *alloc_map,
			    struct footprint *planned)
{
	AUTO_FREE bool *wanted = xcalloc(alloc_map->stacks.count, sizeof(*wanted));
	AUTO_FREE struct footprint blocks = { 0 };

	for (size_t i = 0; i < alloc_map->stacks.count; i++)
		wanted[i] = is_planned(plan, &alloc_map->stacks.at[i], INT64_MIN);
	vec_each(range, &alloc_map->ranges) {
		if (wanted[range->name])
			add_pages(&blocks,
				  (struct page){ page_at(range->start), range->mapping,
						 .region = range->region },
				  range->end);
	}
	footprint_sort(&blocks);

	CLEANUP(page_allocations_deinit)
	struct page_allocations owners =
		alloc_map_find_pages(alloc_map, &blocks, &(access_list){ 0 });

	for (size_t i = 0; i < blocks.pages.count; i++) {
		if (owners.pages[i].name &&
		    is_planned(plan, owners.pages[i].stack, owners.pages[i].offset_bytes))
			vec_append(&planned->pages, blocks.pages.at[i]);
	}
}

/* Takes @run to the call, and lists the pages of the plan's objects there. */
static struct error *find_objects(const struct object_mover *mover, struct run *run,
				  struct footprint *planned)
{
	CLEANUP(alloc_tracker_deinit) struct alloc_tracker tracker = { 0 };
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct error *error =
		has_allocations(mover->plan) ? alloc_tracker_enter(&tracker, run) : NULL;

	error = error ?: calls_reach(run, NULL) ?: alloc_tracker_leave(&tracker);
	run->client = NULL;
	TRY(error);
	TRY(run_settle_layout(run, &maps));
	add_mapped_objects(mover, run->target, planned);
	add_allocations(mover->plan, &tracker.alloc_map, planned);
	footprint_sort(planned);
	return NULL;
}

struct error *object_mover_place(struct object_mover *mover, struct trial *trial)
{
	AUTO_FREE struct footprint planned = { 0 };
	struct footprint *footprint = &mover->footprint;
	struct run *run = &trial->run;
	index_list chosen AUTO_VEC = { 0 };

	TRY(find_objects(mover, run, &planned));
	/* Confining the rest would only harm the program. */
	if (!planned.pages.count)
		return NULL;
	vec_each(page, &planned.pages)
		vec_append(&footprint->pages, *page);
	if (mover->rest)
		TRY(footprint_add_private(footprint, &run->layout, run->tid));
	footprint_sort(footprint);
	vec_each(page, &planned.pages)
		vec_push(&chosen, footprint_search(footprint, page));
	TRY(pool_reserve_up_to(mover->pool, chosen.count));
	if (mover->rest)
		TRY(pool_reserve_up_to(mover->rest, footprint->pages.count));

	trial->footprint = footprint;
	trial_locate(trial);
	placer_begin(&mover->placer, footprint, chosen.at, chosen.count, mover->pool, mover->rest);
	TRY(placer_split_huge_pages(&mover->placer, trial, run->tid));
	TRY(placer_arrange(&mover->placer, trial, true));
	vec_each(index, &chosen) {
		mover->found += trial->addresses[*index] != 0;
		mover->placed += mover->placer.pages[*index].status == MOVE_PLACED;
	}
	return NULL;
}

void object_mover_deinit(struct object_mover *mover)
{
	placer_deinit(&mover->placer);
	vec_free(&mover->footprint.pages);
}
