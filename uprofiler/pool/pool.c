#include "pool/pool.h"

#include "pool/pool_colors.h"
#include "pool/pool_module.h"
#include "pool/pool_node.h"
#include "util/text.h"

void *pool_new(size_t bytes, const struct pool_ops *ops, enum pool_kind kind, char *name)
{
	struct pool *pool = xcalloc(1, bytes);

	pool->ops = ops;
	pool->kind = kind;
	pool->name = name;
	return pool;
}

struct error *pool_too_small(const struct pool *pool, uint64_t room, uint64_t pages)
{
	return error_new(STATUS_USAGE,
			 "move fewer pages, or use a larger pool; \"bbprof pools\" shows their use",
			 "the pool %s is too full: it has room for %s, and %llu are needed",
			 pool->name, text_count(room, "page").text, (unsigned long long)pages);
}

static struct error *default_reserve(struct pool *pool, uint64_t pages)
{
	(void)pool;
	(void)pages;
	return NULL;
}

static struct error *default_place(struct pool *pool, struct run *run, bool at_entry,
				   move_list *moves)
{
	(void)pool;
	(void)run;
	(void)at_entry;
	vec_each(move, moves)
		move->fate = FATE_PLACED;
	return NULL;
}

uint64_t pool_room_bytes(const struct pool *pool)
{
	int node = pool->kind == POOL_NODE ? pool->node : MEMORY_ALL_NODES;
	uint64_t room = memory_amount(node).available_bytes / 4 * 3;

	if (pool->lasting)
		return pool->free_pages * page_bytes();
	return pool->kind == POOL_COLORS ? room / pool->colors.total * colors_count(&pool->colors) :
					   room;
}

static struct error *default_map(struct pool *pool, uint64_t bytes, struct buffer *buffer)
{
	uint64_t room = pool_room_bytes(pool);

	if (bytes > room)
		return pool_too_small(pool, room / page_bytes(), bytes / page_bytes());
	TRY((pool->maps_huge ? buffer_init_huge : buffer_init)(buffer, bytes));
	buffer_touch(buffer);
	return NULL;
}

static const struct pool_ops default_ops = {
	.reserve = default_reserve,
	.place = default_place,
	.map = default_map,
};

struct error *pool_open_colors(const struct colors *colors, struct pool **pool)
{
	struct error *error = pool_module_open_colors(colors, pool);

	if (!error || error->status != STATUS_MACHINE)
		return error;
	error_free(error);
	pool_close(pool);
	return pool_colors_open(colors, pool);
}

struct error *pool_open(const char *name, struct pool **pool)
{
	struct colors colors;

	if (strcmp(name, "default") == 0) {
		*pool = pool_new(sizeof(**pool), &default_ops, POOL_DEFAULT, xstrdup(name));
		return NULL;
	}
	if (text_starts_with(name, "node:"))
		return pool_node_open(name + strlen("node:"), pool);
	if (!text_starts_with(name, "colors:"))
		return pool_module_open(name, pool);
	TRY(colors_parse(name + strlen("colors:"), &colors));
	return pool_open_colors(&colors, pool);
}

void pool_close(struct pool **pool)
{
	if (!*pool)
		return;
	if ((*pool)->ops->close)
		(*pool)->ops->close(*pool);
	free((*pool)->name);
	free(*pool);
	*pool = NULL;
}

void pool_tidy(struct pool *pool, uint64_t pages)
{
	if (pool && pool->ops->tidy)
		pool->ops->tidy(pool, pages);
}
