/* The table of all commands. */
#pragma once

#include "cli/command.h"

/* NULL-terminated, in the order in which --help lists them. */
extern const struct command *const commands[];
