/* profile --list-calls, which runs the program once and saves nothing. */
#pragma once

#include "experiment/options.h"

FALLIBLE list_calls(const struct experiment_options *options);
