/* Runs the experiments of a brief on a testbed, and makes a result of them. */
#pragma once

#include "commands/inject/result.h"
#include "commands/inject/testbed.h"

/* Adds the points to @result, even after a failure. */
FALLIBLE inject_run(struct testbed *testbed, struct injection_result *result);
