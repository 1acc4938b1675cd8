/* The options of "bbprof inject" that no other command has. */
#pragma once

#include "cli/option_table.h"

/* As option_set_value(). */
const char *option_inject_set(struct brief *brief, const struct option_entry *entry,
			      const char *text);
