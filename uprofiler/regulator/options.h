/* The values of the options in OPTIONS_REGULATOR and OPTIONS_REGULATE. */
#pragma once

#include "cli/option_table.h"

/* As option_set_value(). */
const char *option_regulate_set(struct mandate *mandate, const struct option_entry *entry,
				const char *text);
