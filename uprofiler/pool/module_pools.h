/* The pools that the module keeps. */
#pragma once

#include "kprofiler/kprofiler.h"
#include "platform/colors.h"
#include "util/vec.h"

typedef VEC(struct kprofiler_pool) registry_list;

/* @fd is the module's. */
FALLIBLE registry_read(int fd, registry_list *pools);
/* Binds @fd to the pool @name, and describes it in @pool. */
FALLIBLE registry_bind(int fd, const char *name, struct kprofiler_pool *pool);
/* For 0 @pages it is exclusive. With a NULL @name it lasts while @fd, or a page of it, is in use.
 */
FALLIBLE registry_create(int fd, const char *name, const struct colors *colors, uint64_t pages,
			 struct kprofiler_pool *pool);
FALLIBLE registry_remove(int fd, const char *name);

/* Fails unless a new pool could have this name. */
FALLIBLE registry_check_name(const char *name);
NEVER_NULL FALLIBLE registry_unknown(const char *name);
/* Fails if pages cannot be moved into @pool, which goes by @name. */
FALLIBLE registry_check_obstacle(const struct kprofiler_pool *pool, const char *name);
struct colors registry_colors(const struct kprofiler_pool *pool);
