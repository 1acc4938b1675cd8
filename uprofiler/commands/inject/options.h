/* The options of bbprof inject. */
#pragma once

#include "cli/command.h"
#include "commands/inject/config.h"

struct inject_options {
	struct cli cli;
	struct brief brief;
};

extern const struct cli_option inject_options[];
