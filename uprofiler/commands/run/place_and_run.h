/* One ordinary run of the program, in which bbprof places pages and then steps aside. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/top_pages.h"

/* All zeroes until deploy_init(). */
struct deployment {
	const struct rig_spec *spec;
	struct target target;
	struct pool *pool, *rest;
	const char *name; /* of the profile's file */
	struct choice choice;
	struct footprint footprint;
	struct trial trial;
	struct placer placer;
};

/* Checks the request, and runs nothing. */
FALLIBLE deploy_init(struct deployment *deployment, const struct rig_spec *spec,
		     const struct profile *profile, const char *name, size_t top);
void deploy_deinit(struct deployment *deployment);

/*
 * Gives this process to the program, and leaves that before its own first instruction. The call
 * returns in a new process, whose end kills the program until trial.run is detached.
 */
FALLIBLE deploy_start(struct deployment *deployment);
/*
 * Runs to the call and places the pages. The program can go on after any error that is not
 * CAUSE_DAMAGED. @report gets the warnings and the unmoved pages, and *@placed a count.
 */
FALLIBLE deploy_place(struct deployment *deployment, unmoved_list *unmoved, warning_list *warnings,
		      size_t *placed);
