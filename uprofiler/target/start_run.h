/* Launches the program, and runs it through wrappers and dlopen() until the function is loaded. */
#pragma once

#include "memmap/loaded_objects.h"
#include "target/traced_run.h"

/*
 * bbprof may start the program many times, but its effects on the outside must happen once. That
 * happens in the "real run". The "extra runs" are kept in a sandbox.
 */
enum run_kind {
	RUN_PLAIN, /* no sandbox, and bbprof may kill it */
	RUN_EXTRA, /* in a sandbox */
	RUN_UNDECIDED, /* in a sandbox, until it becomes the real run or an extra one */
	RUN_REAL, /* no sandbox, and it is left to end by itself */
};

/*
 * Starts a run, and leaves run->tid at a breakpoint with the function loaded. The first run of a
 * target finds out where the function is, and later runs go straight there. @wanted_call is only
 * stored, for calls_reach() and for error messages.
 */
FALLIBLE start_run(struct run *run, struct target *target, enum run_kind kind, enum output output,
		   uint64_t wanted_call);
/* Only launches the program, and leaves it stopped before its first instruction. */
FALLIBLE start_process(struct run *run, struct target *target, enum run_kind kind,
		       enum output output, uint64_t wanted_call);
/*
 * Adds the addresses of function @name to @entries. @run is stopped at an entry. @location starts
 * zeroed, and caches the lookup for later runs.
 */
FALLIBLE start_locate(struct run *run, const char *name, struct location *location,
		      entry_list *entries);
/*
 * Like start_locate(), but resolves no IFUNC, and so needs no stopped thread. It fills @loaded, and
 * fails with CAUSE_ABSENT if the function is not loaded.
 */
FALLIBLE start_find_entries(struct run *run, const char *name, struct location *location,
			    struct loaded_objects *loaded, entry_list *entries);
