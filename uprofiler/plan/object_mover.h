/* Moves the objects of a plan into a pool, at the entry of the call. */
#pragma once

#include "plan/plan_record.h"
#include "pool/placer.h"

/* The caller zeroes this, and sets the first group of members. */
struct object_mover {
	const struct plan *plan;
	const struct method *method; /* of the result that names the plan's mappings */
	struct pool *pool, *rest; /* @rest may be NULL */

	struct footprint footprint;
	struct placer placer;
	size_t found, placed; /* pages of the plan's objects */
};

/* Takes the newly started run of @trial to the call, and moves the objects that exist by then. */
FALLIBLE object_mover_place(struct object_mover *mover, struct trial *trial);
void object_mover_deinit(struct object_mover *mover);
