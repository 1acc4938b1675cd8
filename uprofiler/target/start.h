/* Launches the program, and takes it through wrappers and loaders until its function is there. */
#pragma once

#include "target/run.h"

enum run_kind {
	RUN_PLAIN, /* its effects happen, and bbprof may kill it */
	RUN_EXTRA, /* in a sandbox */
	RUN_UNDECIDED, /* in a sandbox, until it becomes the real run or an extra one */
	RUN_REAL, /* the one that the world sees, and that is left to end by itself */
};

/*
 * Leaves run->tid at a breakpoint. The first run of a target finds out where the function is, and
 * the others go straight there. @wanted_call only shapes error messages.
 */
FALLIBLE start_run(struct run *run, struct target *target, enum run_kind kind, enum output output,
		   uint64_t wanted_call);
/* Only launches it, and leaves it stopped before its first instruction. */
FALLIBLE start_process(struct run *run, struct target *target, enum run_kind kind,
		       enum output output, uint64_t wanted_call);
/* Adds the entries of another function. @run stands at an entry, and @location starts as zeroes. */
FALLIBLE start_locate(struct run *run, const char *name, struct location *location,
		      entry_list *entries);
