#include "plan/live_promoter.h"

#include <sys/param.h>

#include "memmap/pagemap.h"
#include "platform/memory.h"

/* Collapsing a block with fewer of its pages in use would cost the process memory. */
#define MIN_PRESENT_SHARE 0.9

static void count_page(void *count, UNUSED remote_addr address, UNUSED uint64_t entry)
{
	++*(size_t *)count;
}

static struct error *add_blocks(struct live_promoter *promoter, int pagemap, struct range range)
{
	uint64_t bytes = promoter->huge_bytes;

	for (remote_addr start = roundup(range.start, bytes); start + bytes <= range.end;
	     start += bytes) {
		size_t present = 0;

		TRY(pagemap_for_each_present(pagemap, (struct range){ start, start + bytes },
					     count_page, &present));
		if ((double)(present * page_bytes()) >= MIN_PRESENT_SHARE * (double)bytes)
			vec_push(&promoter->blocks, start, .object = promoter->objects.count);
	}
	return NULL;
}

struct error *live_promoter_init(struct live_promoter *promoter, struct live_pacer *pacer,
				 uint64_t huge_bytes)
{
	CLEANUP(located_objects_deinit) located_object_list all = { 0 };
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct run *run = pacer->live->run;
	bool needs_advice = memory_huge_pages_need_advice();
	AUTO_CLOSE int pagemap = -1;

	*promoter = (struct live_promoter){ pacer, .huge_bytes = huge_bytes };
	if (!run->layout.areas.count)
		TRY(live_read_layout(run, 0));
	TRY(located_objects_add_variables(&all, run, huge_bytes));
	located_objects_add_blocks(&all, run, huge_bytes);
	TRY(maps_read(&maps, run->tracee.pid, MAPS_DETAILS));
	TRY(pagemap_open(run->tracee.pid, &pagemap));
	vec_each(object, &all) {
		const struct vma *vma = maps_find(&maps, object->range.end - 1);
		size_t blocks = promoter->blocks.count;

		/* A reservation of addresses can be terabytes, and has no pages to look at. */
		if (!vma || !vma->resident || vma->special)
			continue;

		/* The kernel also calls a mapping eligible if it may have smaller huge pages. */
		bool is_huge = vma->may_have_huge_pages && (vma->wants_huge_pages || !needs_advice);

		promoter->has_huge_pages |= is_huge;
		if (!is_huge)
			TRY(add_blocks(promoter, pagemap, object->range));
		if (promoter->blocks.count > blocks)
			vec_push(&promoter->objects, plan_object_copy(&object->key), object->range);
	}
	return NULL;
}

void live_promoter_deinit(struct live_promoter *promoter)
{
	located_objects_deinit(&promoter->objects);
	vec_free(&promoter->blocks);
}

void live_promoter_list(const struct live_promoter *promoter, plan_object_list *objects)
{
	vec_each(object, &promoter->objects)
		vec_append(objects, plan_object_copy(&object->key));
}

/*
 * Returns the object that @key means, or NULL. A block that has another name, as in another
 * process, is known by its size if no other block has that size too.
 */
static const struct located_object *find_object(const struct live_promoter *promoter,
						const struct plan_object *key)
{
	const struct located_object *by_size = NULL;
	size_t same_size = 0;

	vec_each(object, &promoter->objects) {
		if (object->key.region == key->region && strcmp(object->key.name, key->name) == 0)
			return object;
		if (key->region == REGION_ANON && object->key.region == REGION_ANON &&
		    (uint64_t)llabs(object->key.bytes - key->bytes) <= promoter->huge_bytes) {
			by_size = object;
			same_size++;
		}
	}
	return same_size == 1 ? by_size : NULL;
}

bool live_promoter_has(const struct live_promoter *promoter, const struct plan_object *key)
{
	return find_object(promoter, key);
}

/* What one pause does to the process. */
struct step {
	enum step_kind {
		STEP_SPLIT,
		STEP_TRY_COLLAPSE,
		STEP_KEEP_COLLAPSE,
		STEP_MARK
	} kind;
	struct live *live;
	struct range range;
	bool accepted;
};

static struct error *inject_step(void *context)
{
	struct step *step = context;

	if (step->kind == STEP_SPLIT)
		return live_split_huge_page(step->live, step->range.start, &step->accepted);
	if (step->kind == STEP_TRY_COLLAPSE)
		vec_push(&step->live->trial_huge_pages, step->range.start);
	return live_advise(step->live, step->range,
			   step->kind == STEP_MARK ? MADV_HUGEPAGE : MADV_COLLAPSE,
			   &step->accepted);
}

static struct error *take_step(struct live_promoter *promoter, remote_addr start, uint64_t bytes,
			       enum step_kind kind, bool *accepted)
{
	struct live_pacer *pacer = promoter->pacer;
	struct step step = { kind, pacer->live, .range = { start, start + bytes } };

	TRY(live_pacer_sample(pacer, inject_step, &step));
	live_pacer_count(pacer, 0, pacer->live->call_pauses_ns);
	*accepted = step.accepted;
	return NULL;
}

static struct error *split(struct live_promoter *promoter, struct live_block *block, bool *accepted)
{
	TRY(take_step(promoter, block->start, promoter->huge_bytes, STEP_SPLIT, accepted));
	block->is_huge = false;
	return NULL;
}

/* Returns, for each of the promoter's objects, whether it is in @plan and within its budget. */
static bool *choose_objects(const struct live_promoter *promoter, const struct plan *plan)
{
	bool *chosen = xcalloc(promoter->objects.count, sizeof(*chosen));
	int64_t bytes = 0;

	for (size_t i = 0; plan && i < plan->objects.count; i++) {
		const struct located_object *object = find_object(promoter, &plan->objects.at[i]);

		if (!object || bytes + object->key.bytes > plan->budget_bytes)
			continue;
		chosen[object - promoter->objects.at] = true;
		bytes += object->key.bytes;
	}
	return chosen;
}

struct error *live_promoter_try(struct live_promoter *promoter, const struct plan *plan)
{
	AUTO_FREE bool *chosen = choose_objects(promoter, plan);
	bool can_split = false;

	vec_each(block, &promoter->blocks) {
		bool is_first = block == promoter->blocks.at || block->object != block[-1].object;

		if (block->is_huge && !chosen[block->object])
			TRY(split(promoter, block, &can_split));
		/* What could not be undone is not tried. */
		if (is_first)
			can_split = block->is_huge;
		if (is_first && !block->is_huge && chosen[block->object])
			TRY(split(promoter, block, &can_split));
		if (!block->is_huge && chosen[block->object] && can_split)
			TRY(take_step(promoter, block->start, promoter->huge_bytes,
				      STEP_TRY_COLLAPSE, &block->is_huge));
	}
	return NULL;
}

static uint64_t collapsed_bytes(const struct live_promoter *promoter)
{
	uint64_t bytes = 0;

	vec_each(block, &promoter->blocks)
		bytes += block->is_huge * promoter->huge_bytes;
	return bytes;
}

void live_promoter_undo(struct live_promoter *promoter)
{
	if (!promoter->pacer)
		return;
	promoter->pacer->deadline_ns = 0;
	error_free(live_promoter_try(promoter, NULL));
}

struct error *live_promoter_keep(struct live_promoter *promoter, const struct plan *plan,
				 uint64_t *bytes)
{
	AUTO_FREE bool *chosen = choose_objects(promoter, plan);

	for (size_t i = 0; i < promoter->objects.count; i++) {
		struct range range = promoter->objects.at[i].range;

		if (chosen[i])
			TRY(take_step(promoter, range.start, range.end - range.start, STEP_MARK,
				      &(bool){ false }));
	}
	vec_each(block, &promoter->blocks) {
		if (chosen[block->object])
			TRY(take_step(promoter, block->start, promoter->huge_bytes,
				      STEP_KEEP_COLLAPSE, &block->is_huge));
	}
	*bytes = collapsed_bytes(promoter);
	return NULL;
}
