/* The options of bbprof inject. */
#pragma once

#include "cli/command.h"
#include "commands/inject/config.h"

struct inject_options {
	struct cli cli;
	struct inject_config config;
};

extern const struct cli_option inject_options[];
