/* The saved results that show, plot, report and diff are given, and the options for reading them.
 */
#pragma once

#include "backend/backend.h"
#include "cli/print.h"
#include "experiment/profile_result.h"

/* More plots than this make a picture too tall for any viewer. */
#define MAX_RESULTS 32

struct result_set_options {
	struct cli cli;
	enum mode legacy_mode;
};

extern const struct cli_option result_set_options[];

/* It starts as zeroes. */
struct result_set {
	size_t count;
	struct result *results[MAX_RESULTS];
	char *labels[MAX_RESULTS];
	struct view views[MAX_RESULTS];
};

/* Loads the operands. None may be the file @output, unless that is NULL. */
FALLIBLE result_set_load(struct result_set *set, const struct result_set_options *options,
			 const char *output);
/* Fills in the views. */
void result_set_describe(struct result_set *set, const struct cli *cli);
void result_set_deinit(struct result_set *set);
