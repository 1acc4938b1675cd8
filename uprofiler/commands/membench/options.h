/* The options of bbprof membench. */
#pragma once

#include "cli/command.h"
#include "commands/membench/run_setup.h"

struct membench_options {
	struct cli cli;
	struct bench_run_spec spec;
};

extern const struct cli_option membench_options[];
