/* Defines a command, and parses the command line into its options. */
#pragma once

#include "cli/console.h"
#include "cli/options.h"
#include "process/untimed_child.h"
#include "render/view.h"
#include "result/result.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
};

/*
 * The state that all commands share. It is the first member, named cli, of each command's options
 * structure.
 */
struct cli {
	const struct command *command;
	const struct command *const *commands; /* all commands, NULL-terminated */
	const struct startup_env *startup;
	char *const *words; /* all arguments except the command's name, NULL-terminated */
	VEC(char *) operands;
	char *const *args; /* the arguments after "--", NULL-terminated */
	struct console console;

	/* The values of options that many commands share. */
	const char *output; /* --output, or NULL */
	enum format format;
	struct view_options view;
	uint64_t seed; /* random unless --seed is given */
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
	const void *defaults; /* the options structure, filled with the defaults */
	size_t options_bytes;
	/* Both callbacks get the parsed options structure. deinit may be NULL. */
	struct error *(*run)(void *options);
	void (*deinit)(void *options);

	/* Set if the command saves a result: the result's kind, and how to build its view. */
	const struct result_kind *result;
	void (*describe)(struct view *view, const struct result *result);
};

/*
 * Sets a command's option table. The further arguments are the defaults, given as initializers of
 * the structure that the macro OPTIONS names.
 */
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
 * Parses the NULL-terminated @argv into the options structure that starts with @cli. argv[0] is
 * skipped, and the caller has already removed the command's name.
 */
FALLIBLE command_parse(struct cli *cli, char **argv);
void command_print_help(const struct command *command, FILE *file);
/* Returns whether the option @word, as typed, takes the next word as its value. */
bool command_takes_value(const struct command *command, const char *word);

/* Returns where the target's output should go, so that it does not mix with JSON or CSV. */
enum child_output cli_program_output(const struct cli *cli);
