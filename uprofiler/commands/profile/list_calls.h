/* profile --list-calls, which runs the program once and saves nothing. */
#pragma once

#include "cli/options.h"

FALLIBLE list_calls(const struct options *options);
