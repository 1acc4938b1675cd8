/* Applies a plan to a process that is already running. */
#pragma once

#include "experiment/options.h"

/* Applies the plan in the result at @path to the process that -p names, and detaches again. */
FALLIBLE apply_to_process(struct experiment_options *options, const char *path);
