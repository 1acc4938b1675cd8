#include "pool/pool_ioctl.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "platform/module_client.h"
#include "util/signals.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define SEE_LIST "\"bbprof pools\" lists the pools"

_Static_assert(COLORS_MAX == KPROFILER_MAX_COLORS, "both hold the same colors");

struct error *module_pools_unknown(const char *name)
{
	return error_new(STATUS_USAGE,
			 "a pool is default, colors:LIST[/TOTAL], node:N, or one that \"bbprof "
			 "pools\" lists",
			 "unknown pool \"%s\"", name);
}

struct error *module_pools_check_name(const char *name)
{
	if (*name && *name != '-' && !name[strspn(name, NAME_LETTERS)] &&
	    strlen(name) < KPROFILER_POOL_NAME_BYTES && strcmp(name, "default") != 0 &&
	    strcmp(name, "huge") != 0 && strcasecmp(name, "auto") != 0)
		return NULL;
	return error_new(
		STATUS_USAGE,
		"use up to 63 letters, digits, '.', '_' and '-', and not default, huge or auto",
		"\"%s\" cannot be the name of a pool", name);
}

static struct error *explain_errno(const char *name, int number)
{
	TRY(signals_check());
	switch (number) {
	case ENOENT:
		return module_pools_unknown(name);
	case EEXIST:
		return error_new(STATUS_USAGE, "remove it first, or choose another name",
				 "there is a pool \"%s\" already", name);
	case EBUSY:
		return error_new(STATUS_USAGE,
				 "end the programs that have pages in it, or have it open",
				 "the pool \"%s\" is in use", name);
	case ENOMEM:
		return error_new(
			STATUS_USAGE,
			"ask for less; if an exclusive pool holds these colors, use that pool",
			"the pool %s cannot be made: too few frames of its colors are free", name);
	case E2BIG:
		return error_new(STATUS_USAGE, "remove one; " SEE_LIST,
				 "the module keeps at most %d pools", KPROFILER_MAX_POOLS);
	default:
		return module_explain(&(struct kprofiler_request){ 0 }, number);
	}
}

static struct error *init_request(struct kprofiler_pool *pool, const char *name)
{
	*pool = (struct kprofiler_pool){ .version = KPROFILER_VERSION };
	if (!*name || strlen(name) >= sizeof(pool->name))
		return module_pools_unknown(name);
	memcpy(pool->name, name, strlen(name));
	return NULL;
}

struct error *module_pools_read(int fd, module_pool_list *pools)
{
	for (uint32_t index = 0;; index++) {
		struct kprofiler_pool pool = { .version = KPROFILER_VERSION, .index = index };

		if (ioctl(fd, KPROFILER_IOC_POOL_INFO, &pool))
			return errno == ENOENT ? NULL : explain_errno("", errno);
		vec_append(pools, pool);
	}
}

struct error *module_pools_bind(int fd, const char *name, struct kprofiler_pool *pool)
{
	TRY(init_request(pool, name));
	return ioctl(fd, KPROFILER_IOC_POOL_BIND, pool) ? explain_errno(name, errno) : NULL;
}

struct error *module_pools_create(int fd, const char *name, const struct colors *colors,
				  uint64_t pages, struct kprofiler_pool *pool)
{
	AUTO_FREE char *list = colors_format(colors);

	*pool = (struct kprofiler_pool){ .version = KPROFILER_VERSION };
	if (name)
		TRY(init_request(pool, name));
	if (!pages && 4 * colors_count(colors) > 3 * colors->total)
		return error_new(STATUS_USAGE, "leave the system at least a quarter of the colors",
				 "an exclusive pool of %s would starve the system", list);
	pool->flags = pages ? 0 : KPROFILER_POOL_EXCLUSIVE;
	pool->pages = pages;
	pool->total_colors = colors->total;
	memcpy(pool->colors, colors->bits, sizeof(pool->colors));
	return ioctl(fd, KPROFILER_IOC_POOL_CREATE, pool) ? explain_errno(name ?: list, errno) :
							    NULL;
}

struct error *module_pools_remove(int fd, const char *name)
{
	struct kprofiler_pool pool;

	TRY(init_request(&pool, name));
	if (!ioctl(fd, KPROFILER_IOC_POOL_REMOVE, &pool))
		return NULL;
	if (errno == EPERM && pool.kind != KPROFILER_POOL_COLORS)
		return error_new(
			STATUS_USAGE, "unload the module to give it back",
			"the pool \"%s\" is a memory range, which lasts as long as the module",
			name);
	return explain_errno(name, errno);
}

struct error *module_pools_check_obstacle(const struct kprofiler_pool *pool, const char *name)
{
	switch (pool->obstacle) {
	case KPROFILER_OBSTACLE_NONE:
		return NULL;
	case KPROFILER_OBSTACLE_NO_MIGRATION:
		return error_new(STATUS_MACHINE,
				 "build the kernel with the patch \"mm: allow DEVICE_MIGRATION "
				 "without ZONE_DEVICE\" from linux-patches/, or use colors:LIST",
				 "pages cannot be moved into %s: this kernel lacks "
				 "CONFIG_DEVICE_MIGRATION",
				 name);
	case KPROFILER_OBSTACLE_NO_TAKE_BACK:
		return error_new(STATUS_MACHINE,
				 "declare the memory range as reusable, or build the kernel with "
				 "the patch \"mm: add folio_take_back()\" from linux-patches/",
				 "pages cannot be moved into %s: this kernel cannot give plain "
				 "reserved memory back to the pool",
				 name);
	default:
		return error_new(
			STATUS_MACHINE,
			"declare it as memory, with a reusable device-tree pool in it (see dts/)",
			"pages cannot be moved into %s: Linux does not manage that memory", name);
	}
}

struct colors module_pools_colors(const struct kprofiler_pool *pool)
{
	struct colors colors = { .total = pool->total_colors };

	memcpy(colors.bits, pool->colors, sizeof(colors.bits));
	return colors;
}
