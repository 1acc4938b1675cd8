/* Runs the configured experiments on a testbed, and builds their result. */
#pragma once

#include "commands/inject/hardware_ops.h"
#include "commands/inject/result.h"

/* Runs the experiments. Adds the measured points to @result, even after a failure. */
FALLIBLE inject_run(struct testbed *testbed, struct injection_result *result);
