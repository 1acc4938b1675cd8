/* Decides from the options whether an experiment makes live trials, and checks them for that. */
#pragma once

#include "experiment/options.h"
#include "experiment/profile_result.h"

/*
 * Sets the restart method that -p or the profile @saved implies, which may be NULL. Fails if the
 * operands or another option do not fit the method.
 */
FALLIBLE live_options_settle(struct experiment_spec *spec, const struct cli *cli,
			     const struct profile *saved);
/* Makes the whole run of the first operand the target, unless @target has a function. */
FALLIBLE live_options_choose_whole_run(struct target_spec *target, const struct cli *cli);
