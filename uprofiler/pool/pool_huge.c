/* Transparent huge pages as a pool. Placing a page collapses the whole block around it. */
#include <sys/prctl.h>

#include "pool/pool.h"

static struct error *huge_reserve(struct pool *pool, uint64_t pages)
{
	uint64_t capacity = pool_capacity_bytes(pool) / page_bytes();

	return pages > capacity ? pool_too_small(pool, capacity, pages) : NULL;
}

static struct error *collapse_blocks(struct pool *pool, struct run *run, move_list *moves)
{
	uint64_t bytes = pool->huge_page_bytes;
	struct range block = { 0 };
	enum move_status status = MOVE_FAILED;

	vec_each(move, moves) {
		if (move->address >= block.end) {
			bool collapsed = false;

			block.start = move->address & -bytes;
			block.end = block.start + bytes;

			bool fits = block.start >= move->vma->range.start &&
				    block.end <= move->vma->range.end && move->vma->path[0] != '/';

			if (fits)
				TRY(remote_advise(&run->tracee, run->tid, block, MADV_COLLAPSE,
						  &collapsed));
			status = collapsed ? MOVE_PLACED : fits ? MOVE_FAILED : MOVE_NO_BLOCK;
		}
		move->status = status;
	}
	return NULL;
}

static struct error *set_thp_disable(struct run *run, bool disabled)
{
	struct syscall call = { SYS_prctl, .args = { PR_SET_THP_DISABLE, disabled } };

	return run->target->spec.layout == LAYOUT_FIXED_SMALL_PAGES ?
		       remote_syscall(&run->tracee, run->tid, &call,
				      "allow the target huge pages") :
		       NULL;
}

static struct error *huge_place(struct pool *pool, struct run *run, bool at_entry, move_list *moves)
{
	/* Memory that the call maps is still empty, so there is nothing to collapse. */
	if (!at_entry)
		return NULL;
	TRY(remote_check_allowed(&run->tracee, run->tid));
	TRY(set_thp_disable(run, false));
	TRY(collapse_blocks(pool, run, moves));
	return set_thp_disable(run, true);
}

static struct error *huge_map(struct pool *pool, uint64_t bytes, struct buffer *buffer)
{
	TRY(huge_reserve(pool, bytes / page_bytes()));
	TRY(buffer_init_huge(buffer, bytes));
	buffer_touch(buffer);
	return NULL;
}

static const struct pool_ops huge_ops = {
	.reserve = huge_reserve,
	.place = huge_place,
	.map = huge_map,
};

static struct error *huge_open(const char *name, UNUSED const char *argument, struct pool **pool)
{
	*pool = pool_new(sizeof(**pool), &huge_ops, xstrdup(name));
	(*pool)->huge_page_bytes = memory_huge_page_bytes();
	/* Other values than 1 allow the huge pages that a process asks for. */
	if ((*pool)->huge_page_bytes && prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) != 1)
		return NULL;
	return error_new(STATUS_MACHINE,
			 "as root, write madvise to /sys/kernel/mm/transparent_hugepage/enabled",
			 "transparent huge pages are turned off, for this machine or this process");
}

static struct error *huge_list(pool_record_list *pools, UNUSED warning_list *warnings)
{
	if (memory_huge_page_bytes()) {
		pool_records_add_memory(pools, "huge", "huge", memory_amount(MEMORY_ALL_NODES));
		pools->at[pools->count - 1].same_as_default = true;
	}
	return NULL;
}

static void huge_suggest(pool_suggestion_list *suggestions)
{
	vec_push(suggestions, .pool = xstrdup("huge"));
}

const struct pool_type huge_pool_type = { huge_open, huge_list, huge_suggest,
					  .places_objects = true };
