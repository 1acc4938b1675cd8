/* One ordinary run of the program, in which bbprof places pages and then steps aside. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/top_pages.h"

/* All zeroes until placed_run_init(). */
struct placed_run {
	const struct experiment_spec *spec;
	struct target target;
	struct pool *pool, *rest;
	const char *name; /* of the profile's file */
	struct top_pages top_pages;
	struct footprint footprint;
	struct trial trial;
	struct placer placer;
};

/* Checks the request, and runs nothing. */
FALLIBLE placed_run_init(struct placed_run *placed_run, const struct experiment_spec *spec,
			 const struct profile *profile, const char *name, size_t top);
void placed_run_deinit(struct placed_run *placed_run);

/*
 * Gives this process to the program, and leaves that before its own first instruction. The call
 * returns in a new process, whose end kills the program until trial.run is detached.
 */
FALLIBLE placed_run_start(struct placed_run *placed_run);
/*
 * Runs to the call and places the pages. The program can go on after any error that is not
 * CAUSE_DAMAGED. @report gets the warnings and the unmoved pages, and *@placed a count.
 */
FALLIBLE placed_run_place(struct placed_run *placed_run, unmoved_list *unmoved,
			  warning_list *warnings, size_t *placed);
