/* Wrappers for the ioctls of kprofiler.ko, which turn its failures into errors for the user. */
#pragma once

#include <sys/types.h>

#include "kprofiler/kprofiler.h"
#include "util/error.h"
#include "util/page.h"
#include "util/vec.h"

typedef VEC(struct kprofiler_range) range_list;

bool module_is_loaded(void);
/* Opens the module's device. Fails with STATUS_MACHINE and the reason if it cannot be used. */
FALLIBLE module_open(int *fd);
/* Fails unless the module's interface version in @info is the one that this bbprof uses. */
FALLIBLE module_check_info(const struct kprofiler_info *info);

/* Makes @ranges of thread @tid non-cacheable. Fails with CAUSE_AGAIN if a mapping has changed. */
FALLIBLE module_uncache(int fd, pid_t tid, const struct kprofiler_range *ranges, size_t count);
/* Makes @ranges cacheable again or, if @count is 0, every page. */
FALLIBLE module_restore(int fd, const struct kprofiler_range *ranges, size_t count);
/* Counts the pages that were made non-cacheable but are cached again, and finds the first. */
FALLIBLE module_count_lost(int fd, uint64_t *count, remote_addr *first);

/* Returns the error for a @request that failed with the errno @number. */
NEVER_NULL FALLIBLE module_explain(const struct kprofiler_request *request, int number);
