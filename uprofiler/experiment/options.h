/* The options of the commands that measure a function. */
#pragma once

#include "cli/command.h"
#include "experiment/experiment.h"

struct experiment_options {
	struct cli cli;
	struct experiment_spec spec;
	const char *input; /* path of the input profile, or NULL */
	size_t top; /* number of top pages to move, TOP_ALL, or 0 for the significant ones */
};

#define EXPERIMENT_SPEC_DEFAULTS                                                          \
	{                                                                                 \
		.target = TARGET_SPEC_DEFAULTS, .rank_by = "time", .regions = REGIONS_ALL \
	}

/* Option groups that store their values in a struct experiment_options. */
extern const struct cli_option experiment_options[];
extern const struct cli_option live_options[]; /* --pid and --max-pause */
extern const struct cli_option input_options[]; /* --input */
extern const struct cli_option top_page_options[]; /* --top and --rest */
extern const struct cli_option placement_options[]; /* --pool, --top and --rest */

/* These three parsers store into a whole struct target_spec. */
option_parser option_calls, option_target_cpus, option_timeout;
option_parser option_restart; /* stores a const struct restart_ops * */
option_parser option_regions; /* stores an unsigned int */
option_parser option_pool; /* stores a const char * */

/* Copies the operands PROGRAM and FUNCTION, if given, and the program's arguments into @target. */
void target_spec_complete(struct target_spec *target, const struct cli *cli);
/* Returns the error of a command that moves pages and was given no --pool. */
NEVER_NULL FALLIBLE options_lack_pool(void);
