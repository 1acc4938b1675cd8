#include "commands/command_list.h"

/* The command X(name) is defined as name_command, in its own folder. */
/* clang-format off */
#define COMMANDS(X) \
	X(functions) \
	X(profile) \
	X(rank) \
	X(migrate) \
	X(run) \
	X(pools) \
	X(membench) \
	X(cc) \
	X(cxx) \
	X(roi) \
	X(counters) \
	X(regulate) \
	X(inject) \
	X(show) \
	X(plot) \
	X(report) \
	X(diff) \
	X(doctor)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

COMMANDS(DECLARE)

const struct command *const commands[] = { COMMANDS(ADDRESS) NULL };
