#include "pool/pool.h"

#include "util/text.h"

#define TABLE_ENTRY(type, prefix, argument) { &type##_pool_type, prefix, argument },

static const struct table_entry {
	const struct pool_type *type;
	const char *prefix, *argument;
} types[] = { POOL_TYPES(TABLE_ENTRY) };

void *pool_new(size_t bytes, const struct pool_ops *ops, char *name)
{
	struct pool *pool = xcalloc(1, bytes);

	pool->ops = ops;
	pool->name = name;
	pool->node = MEMORY_ALL_NODES;
	return pool;
}

struct error *pool_too_small(const struct pool *pool, uint64_t capacity, uint64_t pages)
{
	return error_new(STATUS_USAGE,
			 "move fewer pages, or use a larger pool; \"bbprof pools\" shows their use",
			 "the pool %s is too full: it has room for %s, and %llu are needed",
			 pool->name, text_count(capacity, "page").text, (unsigned long long)pages);
}

struct last_cache pool_cache(const struct pool *pool)
{
	return pool->cache.bytes ? pool->cache : colors_last_cache();
}

uint64_t pool_capacity_bytes(const struct pool *pool)
{
	uint64_t capacity = memory_amount(pool->node).available_bytes / 4 * 3;

	if (pool->persistent)
		return pool->free_pages * page_bytes();
	return pool->colors.total ? capacity / pool->colors.total * colors_count(&pool->colors) :
				    capacity;
}

struct error *pool_list_all(pool_record_list *pools, warning_list *warnings)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (types[i].type->list)
			TRY(types[i].type->list(pools, warnings));
	}
	return NULL;
}

static void suggest_listed(const struct pool_type *type, pool_suggestion_list *suggestions)
{
	CLEANUP(pool_records_deinit) pool_record_list pools = { 0 };
	CLEANUP(warning_list_deinit) warning_list warnings = { 0 };

	error_free(type->list(&pools, &warnings));
	vec_each(pool, &pools) {
		if (pool->movable && !pool->same_as_default)
			vec_push(suggestions, .pool = xstrdup(pool->name));
	}
}

pool_suggestion_list pool_suggest_all(void)
{
	pool_suggestion_list suggestions = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (types[i].type->suggest)
			types[i].type->suggest(&suggestions);
		else if (types[i].type->list)
			suggest_listed(types[i].type, &suggestions);
	}
	return suggestions;
}

void pool_suggestions_deinit(pool_suggestion_list *suggestions)
{
	vec_each(suggestion, suggestions) {
		free(suggestion->pool);
		free(suggestion->rest);
	}
	vec_free(suggestions);
}

struct error *pool_open_like(const struct pool *model, const struct colors *colors,
			     struct pool **pool)
{
	return (model->ops->open_colors ?: pool_open_colors)(colors, pool);
}

struct error *pool_reserve_up_to(struct pool *pool, uint64_t pages)
{
	struct error *shortage = pool->ops->reserve(pool, pages);

	if (!shortage)
		return NULL;
	error_free(shortage);
	return pool->ops->reserve(pool, 1);
}

struct error *pool_check(struct pool *pool)
{
	return pool && pool->ops->check ? pool->ops->check(pool) : NULL;
}

static const struct table_entry *entry_for(const char *name)
{
	const struct table_entry *entry = types;

	while (*entry->argument ? !text_starts_with(name, entry->prefix) :
				  strcmp(name, entry->prefix) != 0)
		entry++;
	return entry;
}

bool pool_is_placed_by_object(const char *name)
{
	return entry_for(name)->type->places_objects;
}

struct error *pool_open(const char *name, struct pool **pool)
{
	const struct table_entry *entry = entry_for(name);

	return entry->type->open(name, name + strlen(entry->prefix), pool);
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

void pool_reset_allocator(struct pool *pool, uint64_t pages)
{
	if (pool && pool->ops->reset_allocator)
		pool->ops->reset_allocator(pool, pages);
}
