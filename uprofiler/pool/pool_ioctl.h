/* Wraps the ioctls that list, bind, create and remove the kernel module's pools. */
#pragma once

#include "kprofiler/kprofiler.h"
#include "platform/colors.h"
#include "util/vec.h"

typedef VEC(struct kprofiler_pool) module_pool_list;

/* Appends all of the module's pools to @pools. Here and below, @fd is the module's device. */
FALLIBLE module_pools_read(int fd, module_pool_list *pools);
/* Binds @fd to the pool @name, and describes it in @pool. */
FALLIBLE module_pools_bind(int fd, const char *name, struct kprofiler_pool *pool);
/*
 * Creates a pool, which is exclusive if @pages is 0. With a NULL @name, the pool lasts only while
 * @fd or one of its pages is in use.
 */
FALLIBLE module_pools_create(int fd, const char *name, const struct colors *colors, uint64_t pages,
			     struct kprofiler_pool *pool);
FALLIBLE module_pools_remove(int fd, const char *name);

/* Fails unless a new pool could have this name. */
FALLIBLE module_pools_check_name(const char *name);
NEVER_NULL FALLIBLE module_pools_unknown(const char *name);
/* Fails if pages cannot be moved into @pool. The message calls the pool @name. */
FALLIBLE module_pools_check_obstacle(const struct kprofiler_pool *pool, const char *name);
struct colors module_pools_colors(const struct kprofiler_pool *pool);
