/* What a command declares about itself, and what every command gets from the command line. */
#pragma once

#include "cli/console.h"
#include "cli/options.h"
#include "process/child.h"
#include "render/view.h"
#include "result/result.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
};

/* This is the first member, named cli, of each command's structure of options. */
struct cli {
	const struct command *command;
	const struct command *const *commands; /* all of them, and then NULL */
	const struct startup_env *startup;
	char *const *words; /* all arguments but the command's name, and then NULL */
	VEC(char *) operands;
	char *const *args; /* those after "--", and then NULL */
	struct console console;

	/* The options that many commands have. */
	const char *output; /* or NULL */
	enum format format;
	struct view_options view;
	uint64_t seed; /* random unless it is given */
	bool help, version, verbose, no_plot;
};

enum command_arguments {
	ARGUMENTS_OWN, /* words after "--" are operands */
	ARGUMENTS_FOR_PROGRAM, /* words after "--" are a program's arguments */
	ARGUMENTS_FOR_COMPILER, /* everything after the command's own options is the compiler's */
};

struct command {
	const char *name;
	const char *operands; /* as --help shows them */
	const char *summary;
	const char *example; /* or NULL */
	size_t min_operands, max_operands;
	enum command_arguments arguments;

	const struct cli_option *options;
	const void *defaults; /* its structure of options, before any is parsed */
	size_t options_bytes;
	/* These get that structure. The second may be NULL. */
	struct error *(*run)(void *options);
	void (*deinit)(void *options);

	/* For a command that saves a result: its kind, and how it is shown. */
	const struct result_kind *result;
	void (*describe)(struct view *view, const struct result *result);
};

/* Declares the options of a command. The arguments initialize the structure that OPTIONS names. */
#define COMMAND_OPTIONS(table, ...)                                                        \
	.options = (table), .options_bytes = sizeof(OPTIONS), .defaults = &(const OPTIONS) \
	{                                                                                  \
		__VA_ARGS__                                                                \
	}

/* Groups of options whose members are in struct cli. */
extern const struct cli_option output_options[]; /* --output */
extern const struct cli_option result_options[]; /* --no-plot and --format */
extern const struct cli_option format_options[]; /* --format */
extern const struct cli_option row_options[]; /* --top */

/*
 * Parses @argv, which ends with NULL, into @cli and the options that follow it. The first word is
 * skipped, and the command's name is not among the others.
 */
FALLIBLE command_parse(struct cli *cli, char **argv);
void command_print_help(const struct command *command, FILE *file);
/* Whether the option @word, as typed, takes the next word as its value. */
bool command_takes_value(const struct command *command, const char *word);

/* Returns where a program's own output goes, so that it stays out of JSON and CSV. */
enum child_output cli_program_output(const struct cli *cli);
