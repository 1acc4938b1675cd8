/* The options of the commands that measure a function. */
#pragma once

#include "cli/command.h"
#include "experiment/experiment.h"

struct experiment_options {
	struct cli cli;
	struct experiment_spec spec;
	const char *input; /* the profile to start from, or NULL */
	size_t top; /* how many of its pages to move, or 0 for those that matter */
};

#define EXPERIMENT_SPEC_DEFAULTS                                                          \
	{                                                                                 \
		.target = TARGET_SPEC_DEFAULTS, .rank_by = "time", .regions = REGIONS_ALL \
	}

/* Groups whose members are in struct experiment_options. */
extern const struct cli_option experiment_options[];
extern const struct cli_option input_options[]; /* --input */
extern const struct cli_option placement_options[]; /* --pool, --top and --rest */

/* The member of these is a whole struct target_spec. */
option_parser option_calls, option_target_cpus, option_timeout;
option_parser option_restart; /* const struct restart_ops * */
option_parser option_regions; /* unsigned int */
option_parser option_pool; /* const char * */

/* Completes @target with the operands PROGRAM and FUNCTION, if there are any, and the arguments. */
void target_spec_complete(struct target_spec *target, const struct cli *cli);
/* Returns the error of a command that moves pages and was given no --pool. */
NEVER_NULL FALLIBLE options_lack_pool(void);
