/* One ordinary run of the program, in which bbprof places pages and then detaches. */
#pragma once

#include "experiment/experiment.h"
#include "experiment/top_pages.h"

#define NO_TIMEOUT_NS (1ULL << 62)

/* All zeroes until placed_run_init(). */
struct placed_run {
	const struct experiment_spec *spec;
	struct target target;
	struct pool *pool, *rest;
	const char *name; /* file name of the profile */
	struct top_pages top_pages;
	struct footprint footprint;
	struct trial trial;
	struct placer placer;
};

/* Makes @spec that of one untimed run, which stops at the call of @method unless one was given. */
void placed_run_complete_spec(struct target_spec *spec, const struct method *method,
			      enum launch_layout layout);

/* Validates the request and opens the pools. Does not run the program. */
FALLIBLE placed_run_init(struct placed_run *placed_run, const struct experiment_spec *spec,
			 const struct profile *profile, const char *name, size_t top);
void placed_run_deinit(struct placed_run *placed_run);

/*
 * Executes the program in this process, and stops it before its own first instruction. The function
 * returns in a new process, the tracer. Until trial.run is detached, the tracer's exit kills the
 * program.
 */
FALLIBLE placed_run_start(struct placed_run *placed_run);
/*
 * Runs to the call and places the pages. Adds to @unmoved and @warnings, and sets *@placed to the
 * number of pages in the pool. The program can go on after any error but CAUSE_DAMAGED.
 */
FALLIBLE placed_run_place(struct placed_run *placed_run, unmoved_list *unmoved,
			  warning_list *warnings, size_t *placed);

/*
 * Prints @error, which may be NULL, as a warning that starts with @what, since the user's real run
 * must go on. Returns it instead if it has damaged the program's memory.
 */
FALLIBLE placed_run_excuse(const struct run *run, struct error *error, const char *what);
/* Detaches from @run. After an @error, it prints that, and makes the program exit with its status.
 */
FALLIBLE placed_run_end(struct run *run, struct error *error);
