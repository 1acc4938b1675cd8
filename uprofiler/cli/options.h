/*
 * Declares command-line options. Each option is one entry in a table beside its command, and that
 * table drives both parsing and --help. A table ends with an empty entry.
 */
#pragma once

#include <stddef.h>

#include "util/error.h"
#include "util/parse.h"

/*
 * Parses @text into @member. Returns NULL on success, and otherwise a description of the valid
 * values, which completes the sentence "--NAME takes ...".
 */
typedef const char *option_parser(void *member, const char *text);

struct cli_option {
	const char *name;
	const char *value; /* placeholder for the value in --help, or NULL for a flag */
	const char *help;
	size_t offset; /* offset of the member that receives the value */
	option_parser *parse;
	/* For an enum, used instead of a parser: the NULL-terminated names of its values. */
	const char *const *choices;
	char letter; /* the short option, or 0 */
	bool lists_quantities; /* takes a list of numbers, so "1,5%" is refused as ambiguous */
	/* If set, this entry only includes another table, whose offsets are relative to @offset. */
	const struct cli_option *group;
};

/*
 * These macros declare an option that sets @member of the structure that the macro OPTIONS names.
 * Further arguments are designated initializers of struct cli_option.
 */
#define OPTION(long_name, value_name, member, parser, help_text, ...)               \
	{                                                                           \
		.name = (long_name), .value = (value_name), .help = (help_text),    \
		.offset = offsetof(OPTIONS, member), .parse = (parser), __VA_ARGS__ \
	}
#define FLAG(long_name, member, help_text, ...) \
	OPTION(long_name, NULL, member, option_flag, help_text, __VA_ARGS__)
/*
 * Declares an enum option. It accepts those @names that @value_name lists, as in "keep|drop", and
 * "auto" if that is among @names.
 */
#define CHOICE(long_name, value_name, member, names, help_text) \
	OPTION(long_name, value_name, member, NULL, help_text, .choices = (names))
#define OPTION_GROUP(table, member)                                   \
	{                                                             \
		.offset = offsetof(OPTIONS, member), .group = (table) \
	}

/* The parsers that several commands use, each with the type of its member. */
option_parser option_flag; /* bool */
option_parser option_text; /* const char *, not empty */
option_parser option_file; /* const char * */
option_parser option_output; /* const char *, where "-" is standard output */
option_parser option_names; /* const char *, a comma-separated list without duplicates */
option_parser option_time; /* uint64_t, in ns */
option_parser option_size; /* uint64_t, in bytes */
option_parser option_samples; /* uint64_t */
option_parser option_seed; /* uint64_t */
option_parser option_top; /* size_t, where "all" is SIZE_MAX */
option_parser option_pid; /* pid_t */
option_parser option_cpu; /* int */
option_parser option_cpus; /* cpu_set_t */
option_parser option_percent; /* double, as a fraction above 0 */
option_parser option_then; /* bool, which is true for "kill" */

/*
 * Looks up @text in @names, and stores the matching name or NULL in the const char * at @member.
 * Returns whether there was a match.
 */
bool option_match_name(void *member, const char *text, const char *const *names);

/* Stores the index of @text in @names, or 0, in @member. Evaluates to whether it was found. */
#define CHOOSE(member, text, names)                    \
	({                                             \
		int index = parse_choice(text, names); \
		(member) = index < 0 ? 0 : index;      \
		index >= 0;                            \
	})
