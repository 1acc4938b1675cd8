/* Estimates how often each function was called, and chooses one that suits "bbprof profile". */
#pragma once

#include "commands/functions/function_table.h"

/* Sets the estimates of each function in @table, from its samples and timed calls. */
void call_estimates_make(struct function_table *table);
/*
 * Returns the best of @functions, or NULL. One that was not seen to return is chosen only if the
 * program @has_ended.
 */
const struct function *call_estimates_suggest(const function_refs *functions, bool has_ended);
