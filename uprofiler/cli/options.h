/*
 * Options are stated once, in a table beside their command. Both parsing and --help follow from it.
 * A table ends with an empty entry.
 */
#pragma once

#include <stddef.h>

#include "util/error.h"
#include "util/parse.h"

/* Stores the value that @text stands for. Returns NULL, or else what the option takes. */
typedef const char *option_parser(void *member, const char *text);

struct cli_option {
	const char *name;
	const char *value; /* as --help shows it, or NULL for a flag */
	const char *help;
	size_t offset; /* of its member, in the command's options */
	option_parser *parse;
	/* In place of a parser, for an enum: the names of its values, which end with NULL. */
	const char *const *choices;
	char letter; /* of its short form, or 0 */
	bool lists_quantities; /* so that "1,5%" is ambiguous */
	/* In place of all else: a table whose members are in the structure at the offset. */
	const struct cli_option *group;
};

/*
 * These describe a member of the structure that OPTIONS is defined as. Further arguments are
 * designated initializers of struct cli_option.
 */
#define OPTION(long_name, value_name, member, parser, help_text, ...)               \
	{                                                                           \
		.name = (long_name), .value = (value_name), .help = (help_text),    \
		.offset = offsetof(OPTIONS, member), .parse = (parser), __VA_ARGS__ \
	}
#define FLAG(long_name, member, help_text, ...) \
	OPTION(long_name, NULL, member, option_flag, help_text, __VA_ARGS__)
/* It takes the @names that @value_name lists, as in "keep|drop", and also "auto". */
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
option_parser option_names; /* const char *, a list of different names */
option_parser option_time; /* uint64_t, in ns */
option_parser option_size; /* uint64_t, in bytes */
option_parser option_samples; /* uint64_t */
option_parser option_seed; /* uint64_t */
option_parser option_top; /* size_t, where "all" is SIZE_MAX */
option_parser option_cpu; /* int */
option_parser option_cpus; /* cpu_set_t */
option_parser option_then; /* bool, which is true for "kill" */

/* Stores into the const char * @member the one of @names that @text is. Returns whether it is one.
 */
bool option_match_name(void *member, const char *text, const char *const *names);

/* Stores the index of @text among @names into @member, and is whether it has one. */
#define CHOOSE(member, text, names)                    \
	({                                             \
		int index = parse_choice(text, names); \
		(member) = index < 0 ? 0 : index;      \
		index >= 0;                            \
	})
