/* The values of membench's options, some of which other commands read differently. */
#pragma once

#include "cli/option_table.h"

/* As option_set_value(). */
const char *option_bench_set(struct survey_spec *spec, const struct option_entry *entry,
			     const char *text);
