/* One ordinary run of the program, in which bbprof applies a plan and then detaches. */
#pragma once

#include "experiment/options.h"

/*
 * Executes the program in this process with the plan in the file @path. Unless it fails before
 * that, the function returns in a new process, the tracer.
 */
FALLIBLE run_plan(struct experiment_options *options, const char *path);
