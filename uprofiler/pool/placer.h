/* Takes chosen pages of a process to their pools as they appear, and keeps account of each. */
#pragma once

#include "pool/pool.h"
#include "trial/trial.h"

struct placement {
	/* In the current process. */
	struct pool *pool; /* NULL for a page that stays */
	remote_addr address; /* where it was dealt with, or 0 */
	enum move_status status;

	/* In all so far. */
	uint64_t tries, failures;
	enum move_status last_failure;
};

/* All zeroes until placer_begin(). */
struct placer {
	struct placement *pages; /* of the footprint */
	size_t count;
	struct pool *pools[2];
	size_t missed; /* pages that failed in the last process */
	bool by_chance; /* one of them has been placed in another */
};

/*
 * For a new process: the @count @chosen pages, of which those past the footprint are skipped, go
 * to @pool, and all others to @rest. Either may be NULL.
 */
void placer_begin(struct placer *placer, const struct footprint *footprint, const uint32_t *chosen,
		  size_t count, struct pool *pool, struct pool *rest);
/* As trial_policy's arrange. It leaves every thread stopped if it moves a page. */
FALLIBLE placer_arrange(struct placer *placer, struct trial *trial, bool at_entry);
/* Whether a page has yet to appear. */
bool placer_is_waiting(const struct placer *placer);
/* Finds the pages that have left their pools. */
FALLIBLE placer_verify(struct placer *placer, const struct trial *trial);
/* Adds this process's pages to the account. */
void placer_end(struct placer *placer);
void placer_deinit(struct placer *placer);

/* Why a page was not moved. */
const char *placer_reason(enum move_status status);
