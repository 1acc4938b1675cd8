/* The calls of kprofiler.ko, with its errors put into words. */
#pragma once

#include <sys/types.h>

#include "kprofiler/kprofiler.h"
#include "util/error.h"
#include "util/page.h"
#include "util/vec.h"

typedef VEC(struct kprofiler_range) range_list;

bool module_is_loaded(void);
/* Fails with STATUS_MACHINE, and says why the module cannot be used. */
FALLIBLE module_open(int *fd);
/* Fails unless this bbprof can work with a module that describes itself so. */
FALLIBLE module_check_info(const struct kprofiler_info *info);

/* A mapping that is not as expected fails with CAUSE_AGAIN. */
FALLIBLE module_uncache(int fd, pid_t tid, const struct kprofiler_range *ranges, size_t count);
/* With no ranges, restores every page. */
FALLIBLE module_restore(int fd, const struct kprofiler_range *ranges, size_t count);
/* How many held pages are cached again, and the first of them. */
FALLIBLE module_count_lost(int fd, uint64_t *count, remote_addr *first);

/* The error for a @request that failed with the errno @number. */
NEVER_NULL FALLIBLE module_explain(const struct kprofiler_request *request, int number);
