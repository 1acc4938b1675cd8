/* Loads the saved results that are the operands of show, plot, report and diff. */
#pragma once

#include "backend/backend.h"
#include "cli/print.h"
#include "experiment/profile_result.h"

/* The most results that one report takes. */
#define MAX_RESULTS 500

struct result_set_options {
	struct cli cli;
	enum mode legacy_mode;
};

extern const struct cli_option result_set_options[];

/* Initialize it with zeroes. */
struct result_set {
	size_t count;
	struct result *results[MAX_RESULTS];
	char *labels[MAX_RESULTS];
	struct view views[MAX_RESULTS];
};

/* Loads each operand as a result. Fails if one of them is the file @output, which may be NULL. */
FALLIBLE result_set_load(struct result_set *set, const struct result_set_options *options,
			 const char *output);
/* Builds the view of each result. */
void result_set_describe(struct result_set *set, const struct cli *cli);
void result_set_deinit(struct result_set *set);
