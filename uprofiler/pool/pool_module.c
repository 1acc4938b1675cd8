#include "pool/pool_module.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "memmap/module_ranges.h"
#include "pool/frame_reserve.h"
#include "pool/pool_ioctl.h"
#include "util/signals.h"
#include "util/text.h"

struct module_pool {
	struct pool base;
	int fd;
	struct kprofiler_pool info;
	struct frame_reserve drain_reserve;
};

/*
 * Opens the module's device, and binds it to @pool if that is persistent, or else to a new
 * temporary pool of its colors. Fails unless there is room for @pages.
 */
static struct error *open_bound(const struct pool *pool, uint64_t pages, int *fd,
				struct kprofiler_pool *info)
{
	cleanup_close(fd);
	TRY(module_open(fd));
	if (!pool->persistent)
		return module_pools_create(*fd, NULL, &pool->colors, pages, info);
	TRY(module_pools_bind(*fd, pool->name, info));
	return info->free_pages < pages ? pool_too_small(pool, info->free_pages, pages) : NULL;
}

static struct error *module_reserve(struct pool *pool, uint64_t pages)
{
	struct module_pool *module = (struct module_pool *)pool;

	TRY(module_pools_check_obstacle(&module->info, pool->name));
	/* Leave headroom: an unmapped page keeps its frame, and needs another if it is remapped. */
	return open_bound(pool, pool->persistent ? pages : pages + pages / 2 + 64, &module->fd,
			  &module->info);
}

static struct error *module_place(struct pool *pool, struct run *run, bool at_entry,
				  move_list *moves)
{
	static const enum move_status statuses[] = { [KPROFILER_NOT_MOVED] = MOVE_FAILED,
						     [KPROFILER_MOVED] = MOVE_PLACED,
						     [KPROFILER_NO_ROOM] = MOVE_POOL_FULL };
	AUTO_FREE uint8_t *outcomes = xcalloc(moves->count, sizeof(*outcomes));
	range_list ranges AUTO_VEC = { 0 };

	(void)at_entry;
	vec_each(move, moves)
		module_add_page(&ranges, move->address, move->vma);

	/* Send one range at a time, so that a refused range does not hold up the others. */
	uint8_t *next = outcomes;

	vec_each(range, &ranges) {
		struct kprofiler_placement placement = { { KPROFILER_VERSION, run->tid,
							   (uintptr_t)range, .count = 1 },
							 (uintptr_t)next };

		if (ioctl(((struct module_pool *)pool)->fd, KPROFILER_IOC_PLACE, &placement) &&
		    placement.request.refusal == KPROFILER_REFUSED_NOTHING)
			return signals_check() ?: module_explain(&placement.request, errno);
		next += range->bytes / page_bytes();
	}
	for (size_t i = 0; i < moves->count; i++)
		moves->at[i].status =
			outcomes[i] < ARRAY_SIZE(statuses) ? statuses[outcomes[i]] : MOVE_FAILED;
	return NULL;
}

struct error *pool_module_bind(const struct pool *pool, uint64_t bytes, int *fd)
{
	struct kprofiler_pool info;

	return open_bound(pool, page_ceil(bytes) / page_bytes(), fd, &info);
}

static struct error *module_map(struct pool *pool, uint64_t bytes, struct buffer *buffer)
{
	AUTO_CLOSE int fd = -1;

	TRY(pool_module_bind(pool, bytes, &fd));

	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (start == MAP_FAILED)
		return error_errno(STATUS_MACHINE, "\"bbprof pools\" shows its use",
				   "cannot map %s of the pool %s", text_size((double)bytes).text,
				   pool->name);
	*buffer = (struct buffer){ start, page_ceil(bytes) };
	madvise(start, bytes, MADV_DONTFORK);
	return NULL;
}

static void module_reset_allocator(struct pool *pool, uint64_t pages)
{
	struct module_pool *module = (struct module_pool *)pool;

	/* Any query makes the module reclaim its pages now, and not during the next trial. */
	ioctl(module->fd, KPROFILER_IOC_POOL_INFO,
	      &(struct kprofiler_pool){ .version = KPROFILER_VERSION });
	/*
	 * While it looks for its colors, the module frees frames of the other colors, and the
	 * kernel hands those out first.
	 */
	if (!pool->colors.total || pool->exclusive)
		return;
	if (!module->drain_reserve.queues)
		error_free(frame_reserve_init(&module->drain_reserve, &pool->colors, NULL));
	frame_reserve_drain_pcp(&module->drain_reserve, pages);
}

static void module_close(struct pool *pool)
{
	cleanup_close(&((struct module_pool *)pool)->fd);
	frame_reserve_deinit(&((struct module_pool *)pool)->drain_reserve);
}

static const struct pool_ops module_ops = {
	.reserve = module_reserve,
	.place = module_place,
	.map = module_map,
	.reset_allocator = module_reset_allocator,
	.open_module = pool_module_bind,
	.close = module_close,
};

static struct module_pool *new_pool(char *name, struct pool **pool)
{
	struct module_pool *module = pool_new(sizeof(*module), &module_ops, name);

	module->fd = -1;
	*pool = &module->base;
	return module;
}

static struct error *open_persistent(const char *name, UNUSED const char *argument,
				     struct pool **pool)
{
	struct module_pool *module = new_pool(xstrdup(name), pool);

	module->base.persistent = true;
	if (!text_starts_with(name, "dt:") && !module_is_loaded())
		return module_pools_unknown(name);
	TRY(open_bound(*pool, 0, &module->fd, &module->info));
	module->base.is_own_memory = !module->info.total_colors;
	module->base.colors = module_pools_colors(&module->info);
	module->base.exclusive = module->info.flags & KPROFILER_POOL_EXCLUSIVE;
	module->base.free_pages = module->info.free_pages;
	return NULL;
}

struct error *pool_module_open_colors(const struct colors *colors, struct pool **pool)
{
	struct module_pool *module = new_pool(colors_format(colors), pool);

	module->base.colors = *colors;
	TRY(open_bound(*pool, 1, &module->fd, &module->info));
	return module_pools_check_obstacle(&module->info, module->base.name);
}

static void add_record(pool_record_list *pools, const struct kprofiler_pool *info,
		       warning_list *warnings)
{
	static const char *const kinds[] = { [KPROFILER_POOL_COLORS] = "colors",
					     [KPROFILER_POOL_MANAGED] = "region",
					     [KPROFILER_POOL_RESERVED] = "reserved",
					     [KPROFILER_POOL_UNMANAGED] = "unmanaged" };
	struct colors colors = module_pools_colors(info);
	AUTO_FREE char *list = colors.total ? colors_format(&colors) : NULL;
	struct error *obstacle = module_pools_check_obstacle(info, info->name);
	bool exclusive = info->flags & KPROFILER_POOL_EXCLUSIVE;

	vec_push(pools, text_utf8(info->name),
		 xstrdup(info->kind < ARRAY_SIZE(kinds) ? kinds[info->kind] : "region"),
		 (int64_t)(info->pages * page_bytes()),
		 (int64_t)((info->pages - info->free_pages) * page_bytes()),
		 list ? xstrdup(list + strlen("colors:")) : NULL, exclusive,
		 exclusive ? 1 - (double)info->pages / (double)info->system_pages : NAN,
		 list ? NULL : xasprintf("0x%llx", (unsigned long long)info->start),
		 .movable = !obstacle);
	if (obstacle) {
		AUTO_FREE char *code = xasprintf("obstacle_%u", info->obstacle);

		warning_add(warnings, code, obstacle->hint, "%s", obstacle->message);
	}
	error_free(obstacle);
}

static struct error *list_persistent(pool_record_list *pools, warning_list *warnings)
{
	module_pool_list infos AUTO_VEC = { 0 };
	AUTO_CLOSE int fd = -1;
	struct error *error = module_is_loaded() ? module_open(&fd) : NULL;

	if (error)
		warning_add(warnings, "no_module", error->hint,
			    "the module's pools are not listed: %s", error->message);
	else if (fd >= 0)
		TRY(module_pools_read(fd, &infos));
	error_free(error);
	vec_each(info, &infos)
		add_record(pools, info, warnings);
	return NULL;
}

const struct pool_type module_pool_type = { .open = open_persistent, .list = list_persistent };

struct error *pool_module_create(pool_record_list *pools, const char *name, const char *colors,
				 uint64_t bytes, warning_list *warnings)
{
	struct kprofiler_pool info;
	AUTO_CLOSE int fd = -1;
	struct colors parsed;

	TRY(module_pools_check_name(name));
	if (!text_starts_with(colors, "colors:"))
		return error_new(STATUS_USAGE,
				 "give colors, as in colors:0-3/16; nodes and memory ranges are "
				 "pools already",
				 "a pool cannot be made of \"%s\"", colors);
	TRY(colors_parse(colors + strlen("colors:"), &parsed));
	TRY(module_open(&fd));
	TRY(module_pools_create(fd, name, &parsed, page_ceil(bytes) / page_bytes(), &info));
	add_record(pools, &info, warnings);
	return NULL;
}

struct error *pool_module_remove(const char *name)
{
	AUTO_CLOSE int fd = -1;

	if (!module_is_loaded() || strcmp(name, "default") == 0 ||
	    (strchr(name, ':') && !text_starts_with(name, "dt:")))
		return error_new(STATUS_USAGE, "\"bbprof pools\" lists the pools",
				 "\"%s\" is not a pool that \"bbprof pools create\" made", name);
	TRY(module_open(&fd));
	return module_pools_remove(fd, name);
}
