/* The command line. Both parsing and --help come from the table in option_table.h. */
#pragma once

#include "commands/inject/config.h"
#include "commands/membench/bench_run.h"
#include "commands/migrate/measure.h"
#include "commands/roi/monitor.h"
#include "experiment/profile_totals.h"
#include "instrument/toolchain.h"
#include "output/plot.h"
#include "regulator/config.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
};

/* Options come in groups, and a command takes whole groups. */
enum option_group {
	OPTIONS_GENERAL = 1 << 0,
	OPTIONS_FORMAT = 1 << 1,
	OPTIONS_ROWS = 1 << 2,
	OPTIONS_EXPERIMENT = 1 << 3,
	OPTIONS_PROFILE = 1 << 4,
	OPTIONS_RANK = 1 << 5,
	OPTIONS_PLOT = 1 << 6,
	OPTIONS_INPUT = 1 << 7,
	OPTIONS_PLACE = 1 << 8,
	OPTIONS_MIGRATE = 1 << 9,
	OPTIONS_RUN = 1 << 10,
	OPTIONS_POOLS = 1 << 11,
	OPTIONS_GROUP = 1 << 12,
	OPTIONS_REPORT = 1 << 13,
	OPTIONS_ORDER = 1 << 14,
	OPTIONS_BENCH = 1 << 15, /* option_bench.c reads these */
	OPTIONS_BENCH_RUN = 1 << 16,
	OPTIONS_COMPILE = 1 << 17,
	OPTIONS_ROI = 1 << 18,
	OPTIONS_COUNTERS = 1 << 19,
	OPTIONS_REGULATE = 1 << 20, /* option_regulate.c reads these two */
	OPTIONS_REGULATOR = 1 << 21,
	OPTIONS_STUDY = 1 << 22,
	OPTIONS_INJECT = 1 << 23, /* option_inject.c reads these */
	OPTIONS_TASK = 1 << 24,
	OPTIONS_BUDGETED = 1 << 25, /* option_regulate.c reads these too */
	OPTIONS_LEGACY = 1 << 26,
	OPTIONS_DIFF = 1 << 27,
};

struct options {
	char *const *words; /* all but the command's name, and then NULL */
	VEC(char *) operands;
	const char *output; /* or NULL */
	const char *input; /* or NULL */
	enum format format;
	enum plot_view view;
	enum grouping grouping;
	enum breakdown breakdown;
	size_t top; /* 0 if it is not given, and SIZE_MAX for all */
	uint64_t size_bytes; /* or 0 */
	unsigned int sweeps; /* a bit for each that was asked for */
	bool help, version, quiet, verbose;
	bool no_plot, no_allocations, append, reverse, exclusive, list_calls;
	bool call_given, order_given;
	const char *legacy_mode; /* NULL unless given */
	struct rig_spec rig;
	struct migrate_spec migrate;
	struct survey_spec bench;
	struct compile_spec compile;
	struct watch_spec watch;
	struct mandate regulate;
	struct brief inject;
};

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const char *example;
	unsigned int groups;
	size_t least_operands, most_operands;
	struct error *(*run)(const struct options *options);
};

/* @argv ends with NULL. Its first word is skipped, and the command's name is not in it. */
FALLIBLE options_parse(struct options *options, const struct command *command, char **argv,
		       const struct inheritance *inheritance);
void options_deinit(struct options *options);
void options_print_help(const struct command *command, FILE *file);
/* Whether the option @word, as typed, takes the next word as its value. */
bool options_takes_next(const char *word);

extern const struct command profile_command, rank_command, migrate_command, run_command,
	pools_command, membench_command, cc_command, cxx_command, roi_command, counters_command,
	regulate_command, inject_command, show_command, plot_command, report_command, diff_command,
	doctor_command;
