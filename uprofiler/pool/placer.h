/* Moves chosen pages of a process into their pools as they are mapped, and tracks each outcome. */
#pragma once

#include "pool/pool.h"
#include "trial/trial.h"

struct placement {
	/* The state in the current process. */
	struct pool *pool; /* destination, or NULL for a page that stays */
	remote_addr address; /* address at which the move was attempted, or 0 */
	enum move_status status;

	/* Totals over all processes so far. */
	uint64_t tries, failures;
	enum move_status last_failure;
};

/* All zeroes until placer_begin(). */
struct placer {
	struct placement *pages; /* one per page of the footprint */
	size_t count;
	struct pool *pools[2]; /* for the chosen pages, and for the rest */
	size_t missed; /* number of pages that were not placed in the last process */
	bool missed_intermittently; /* one of those pages was placed in an earlier process */
};

/*
 * Prepares for a new process. The @count pages in @chosen go to @pool, and all others to @rest.
 * Either pool may be NULL. Indices beyond the footprint are skipped.
 */
void placer_begin(struct placer *placer, const struct footprint *footprint, const uint32_t *chosen,
		  size_t count, struct pool *pool, struct pool *rest);
/*
 * Moves the pages that have been mapped since the last call; see arrange() in struct trial_policy.
 * If it moves a page, it leaves every thread stopped.
 */
FALLIBLE placer_arrange(struct placer *placer, struct trial *trial, bool at_entry);
/*
 * Splits the huge pages around those that placer_arrange() is about to give frames of a color or a
 * range, and keeps new ones out of their mappings. Thread @tid must be able to run injected calls.
 */
FALLIBLE placer_split_huge_pages(const struct placer *placer, struct trial *trial, pid_t tid);
/* Returns whether a page that is to be moved has not been mapped yet. */
bool placer_is_waiting(const struct placer *placer);
/* Marks the pages that have left their pools as MOVE_UNDONE. */
FALLIBLE placer_verify(struct placer *placer, const struct trial *trial);
/* Adds the outcomes in the current process to the totals. */
void placer_end(struct placer *placer);
void placer_deinit(struct placer *placer);

/* Returns a phrase that says why a page with @status was not moved. */
const char *placer_reason(enum move_status status);
