/* Ordinary memory as a pool. Every page is in it already. */
#include "pool/pool.h"

static struct error *default_reserve(UNUSED struct pool *pool, UNUSED uint64_t pages)
{
	return NULL;
}

static struct error *default_place(UNUSED struct pool *pool, UNUSED struct run *run,
				   UNUSED bool at_entry, move_list *moves)
{
	vec_each(move, moves)
		move->status = MOVE_PLACED;
	return NULL;
}

static struct error *default_map(struct pool *pool, uint64_t bytes, struct buffer *buffer)
{
	uint64_t capacity = pool_capacity_bytes(pool);

	if (bytes > capacity)
		return pool_too_small(pool, capacity / page_bytes(), bytes / page_bytes());
	TRY((pool->maps_huge ? buffer_init_huge : buffer_init)(buffer, bytes));
	buffer_touch(buffer);
	return NULL;
}

static const struct pool_ops default_ops = {
	.reserve = default_reserve,
	.place = default_place,
	.map = default_map,
};

static struct error *default_open(const char *name, UNUSED const char *argument, struct pool **pool)
{
	*pool = pool_new(sizeof(**pool), &default_ops, xstrdup(name));
	(*pool)->takes_any_frame = true;
	return NULL;
}

static struct error *default_list(pool_record_list *pools, UNUSED warning_list *warnings)
{
	pool_records_add_memory(pools, "default", "memory", memory_amount(MEMORY_ALL_NODES));
	return NULL;
}

/* The program has this memory already. */
static void default_suggest(UNUSED pool_suggestion_list *suggestions)
{
}

const struct pool_type default_pool_type = { default_open, default_list,
					     .suggest = default_suggest };
