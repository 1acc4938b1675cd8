/* Launches the program, and takes it through wrappers and loaders until its function is there. */
#pragma once

#include "tracee/run.h"

/*
 * Leaves run->tid at a breakpoint. The first run of a target finds out where the function is, and
 * the others go straight there. @wanted_call only shapes error messages.
 */
FALLIBLE start_run(struct run *run, struct target *target, enum output output,
		   uint64_t wanted_call);
/* Adds the entries of another function. @run stands at an entry, and @location starts as zeroes. */
FALLIBLE start_locate(struct run *run, const char *name, struct location *location,
		      entry_list *entries);
