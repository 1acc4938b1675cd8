#include "pool/pool_list.h"

#include <math.h>

#include "platform/module_client.h"
#include "pool/module_pools.h"
#include "pool/pool_node.h"
#include "util/text.h"

#define RECORD struct pool_record
const struct field pool_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("kind", kind, TEXT),
	REQUIRED("size_bytes", size_bytes, COUNT),
	REQUIRED("used_bytes", used_bytes, COUNT),
	OPTIONAL("colors", colors, TEXT_OR_NULL, 0),
	REQUIRED("exclusive", exclusive, BOOL),
	OPTIONAL("untaken_share", untaken_share, REAL, NAN),
	OPTIONAL("start", start, TEXT_OR_NULL, 0),
	REQUIRED("movable", movable, BOOL),
	{ 0 },
};
#undef RECORD

void inventory_deinit(inventory *pools)
{
	vec_each(pool, pools)
		schema_deinit(pool_schema, pool);
	vec_free(pools);
}

static void add_memory(inventory *pools, int node)
{
	struct memory_amount memory = memory_amount(node);
	bool all = node == MEMORY_ALL_NODES;

	if (memory.total_bytes)
		vec_push(pools, all ? xstrdup("default") : xasprintf("node:%d", node),
			 xstrdup(all ? "memory" : "node"), (int64_t)memory.total_bytes,
			 (int64_t)(memory.total_bytes - memory.available_bytes),
			 .untaken_share = NAN, .movable = true);
}

static void add_registered(inventory *pools, const struct kprofiler_pool *info,
			   warning_list *warnings)
{
	static const char *const kinds[] = { [KPROFILER_POOL_COLORS] = "colors",
					     [KPROFILER_POOL_MANAGED] = "region",
					     [KPROFILER_POOL_RESERVED] = "reserved",
					     [KPROFILER_POOL_UNMANAGED] = "unmanaged" };
	struct colors colors = registry_colors(info);
	AUTO_FREE char *list = colors.total ? colors_format(&colors) : NULL;
	struct error *obstacle = registry_check_obstacle(info, info->name);
	bool exclusive = info->flags & KPROFILER_POOL_EXCLUSIVE;

	vec_push(pools, text_utf8(info->name),
		 xstrdup(info->kind < ARRAY_SIZE(kinds) ? kinds[info->kind] : "region"),
		 (int64_t)(info->pages * page_bytes()),
		 (int64_t)((info->pages - info->free_pages) * page_bytes()),
		 list ? xstrdup(list + strlen("colors:")) : NULL, exclusive,
		 exclusive ? 1 - (double)info->pages / (double)info->system_pages : NAN,
		 list ? NULL : xasprintf("0x%llx", (unsigned long long)info->start), !obstacle);
	if (obstacle) {
		AUTO_FREE char *code = xasprintf("obstacle_%u", info->obstacle);

		warning_add(warnings, code, obstacle->hint, "%s", obstacle->message);
	}
	error_free(obstacle);
}

struct error *inventory_take(inventory *pools, warning_list *warnings)
{
	registry_list registered AUTO_VEC = { 0 };
	AUTO_CLOSE int fd = -1;
	struct error *error = module_is_loaded() ? module_open(&fd) : NULL;

	add_memory(pools, MEMORY_ALL_NODES);
	for (int node = 0; node < POOL_MOST_NODES; node++)
		add_memory(pools, node);
	if (error)
		warning_add(warnings, "no_module", error->hint,
			    "the module's pools are not listed: %s", error->message);
	else if (fd >= 0)
		TRY(registry_read(fd, &registered));
	error_free(error);
	vec_each(info, &registered)
		add_registered(pools, info, warnings);
	return NULL;
}

struct error *inventory_create(inventory *pools, const char *name, const char *colors,
			       uint64_t bytes, warning_list *warnings)
{
	struct kprofiler_pool info;
	AUTO_CLOSE int fd = -1;
	struct colors parsed;

	TRY(registry_check_name(name));
	if (!text_starts_with(colors, "colors:"))
		return error_new(
			STATUS_USAGE,
			"give colors, as in colors:0-3/16; nodes and regions are pools already",
			"a pool cannot be made of \"%s\"", colors);
	TRY(colors_parse(colors + strlen("colors:"), &parsed));
	TRY(module_open(&fd));
	TRY(registry_create(fd, name, &parsed, page_ceil(bytes) / page_bytes(), &info));
	add_registered(pools, &info, warnings);
	return NULL;
}

struct error *inventory_remove(const char *name)
{
	AUTO_CLOSE int fd = -1;

	if (!module_is_loaded() || strcmp(name, "default") == 0 ||
	    (strchr(name, ':') && !text_starts_with(name, "dt:")))
		return error_new(STATUS_USAGE, "\"bbprof pools\" lists the pools",
				 "\"%s\" is no pool that \"bbprof pools create\" made", name);
	TRY(module_open(&fd));
	return registry_remove(fd, name);
}
