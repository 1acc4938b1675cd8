/* Turns a measurement into a result, with its warnings. */
#pragma once

#include "commands/functions/result.h"
#include "commands/functions/sampling.h"

/* Fills the empty @list. Fails, and leaves it empty, if no sample was in a known function. */
FALLIBLE function_list_build(struct function_list *list, struct sampling *sampling);
