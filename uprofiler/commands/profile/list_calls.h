/* Implements profile --list-calls, which runs the program once and prints each call's time. */
#pragma once

#include "experiment/options.h"

FALLIBLE list_calls(const struct experiment_options *options);
