/* Runs the configured experiments on a testbed, and builds their result. */
#pragma once

#include "commands/inject/result.h"
#include "commands/inject/testbed.h"

/* Runs the experiments. Adds the measured points to @result, even after a failure. */
FALLIBLE inject_run(struct testbed *testbed, struct injection_result *result);
