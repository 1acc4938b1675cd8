/* Starts the program's one run, and follows it through wrappers to the entry point of a program. */
#pragma once

#include "target/traced_run.h"

/* Starts the zeroed @run as the real run, with the cores and the priority that bbprof inherited. */
FALLIBLE launch_real_run(struct run *run, struct target *target);
/*
 * Takes a @run that has just started or exec'd past any wrappers, and stops it when the libraries
 * of its program are loaded. The target's mapping table is then that program's.
 */
FALLIBLE launch_reach_program(struct run *run);
