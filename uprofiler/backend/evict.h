/*
 * The back end that needs no privileges: from another core, a process that shares the target's
 * memory keeps flushing the chosen pages from every cache.
 */
#pragma once

#include "backend/backend.h"

/* Fails unless there is a second core for the evictor. */
FALLIBLE evict_check_cores(const struct cpus *cpus);
