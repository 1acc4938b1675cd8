/* The table of all commands. */
#pragma once

#include "cli/command.h"

/* In the order of --help, and then NULL. */
extern const struct command *const commands[];
