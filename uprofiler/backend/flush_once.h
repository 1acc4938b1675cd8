/* Flushes pages from the caches once, by running cold_job.payload.c on the target's own thread. */
#pragma once

#include "backend/backend.h"

struct flush_once {
	struct flush_method method;
	struct payload payload; /* in the current trial's process */
};

/* Maps the payload into a trial's process. That is needed once for each process. */
FALLIBLE flush_once_load(struct flush_once *flush, struct trial *trial);
/*
 * Evicts those of the @count @pages of the footprint that are mapped. The payload runs even for
 * none, so that its own effect on the caches is the same in all trials.
 */
FALLIBLE flush_once_run(const struct flush_once *flush, struct trial *trial, const uint32_t *pages,
			size_t count);
/* The opposite: reads all mapped pages of the footprint except the @count @pages. */
FALLIBLE flush_once_read_others(const struct flush_once *flush, struct trial *trial,
				const uint32_t *pages, size_t count);
