#include "cli/command.h"

#include <getopt.h>

/* What getopt_long() returns for an operand, and the first ID for options without a letter. */
#define ID_OPERAND 1
#define ID_FIRST_LONG 256

static const char *const format_names[] = { "table", "json", "csv", NULL };

#define OPTIONS struct cli
const struct cli_option output_options[] = {
	OPTION("output", "FILE", output, option_output,
	       "save the result here, and its plot beside it (bbprof-COMMAND.json)", .letter = 'o'),
	{ 0 },
};

const struct cli_option format_options[] = {
	CHOICE("format", "table|json|csv", format, format_names, "format of the standard output"),
	{ 0 },
};

const struct cli_option result_options[] = {
	FLAG("no-plot", no_plot, "draw no plot"),
	{ .group = format_options },
	{ 0 },
};

const struct cli_option row_options[] = {
	OPTION("top", "K|all", view.rows, option_top, "number of table rows to show"),
	{ 0 },
};

static const struct cli_option help_option[] = {
	FLAG("help", help, "show this help", .letter = 'h'),
	{ 0 },
};

static const struct cli_option general_options[] = {
	FLAG("quiet", console.quiet, "hide progress and notes, but not warnings", .letter = 'q'),
	FLAG("verbose", verbose, "say more about the method", .letter = 'v'),
	{ .group = help_option },
	FLAG("version", version, "show the version"),
	{ 0 },
};
#undef OPTIONS

typedef VEC(struct cli_option) option_list;

/* Appends the options of @table to @list. Nested groups are flattened, and @offset is added. */
static void add_options(option_list *list, const struct cli_option *table, size_t offset)
{
	for (; table && (table->name || table->group); table++) {
		if (table->group) {
			add_options(list, table->group, offset + table->offset);
			continue;
		}
		vec_append(list, *table);
		list->at[list->count - 1].offset += offset;
	}
}

/* Returns all options of @command in one list, with offsets from the start of its struct cli. */
static option_list options_of(const struct command *command)
{
	option_list list = { 0 };

	add_options(&list, command->options, 0);
	/* Build systems run a compiler with --version or -v, so the compiler must get those. */
	add_options(&list,
		    command->arguments == ARGUMENTS_FOR_COMPILER ? help_option : general_options,
		    0);
	return list;
}

/*
 * Parses the value of a CHOICE() option. Only "auto" and the names that --help shows for this
 * option are accepted, so several options can share one array of names.
 */
static const char *parse_listed_choice(const struct cli_option *option, void *member,
				       const char *text)
{
	int index = parse_choice(text, option->choices);
	const char *name = index < 0 ? NULL : option->choices[index];

	if (!name || (!strstr(option->value ?: "", name) && strcmp(name, "auto") != 0))
		return option->value;
	*(unsigned int *)member = index;
	return NULL;
}

static struct error *set_option(struct cli *cli, const struct cli_option *option, const char *text)
{
	void *member = (char *)cli + option->offset;

	if (option->lists_quantities && parse_has_ambiguous_comma(text))
		return error_new(STATUS_USAGE,
				 "write a decimal point, as in 1.5%, or give each value its unit",
				 "\"%s\" is ambiguous for --%s: the comma may be a decimal "
				 "mark, or separate two values",
				 text, option->name);

	const char *expected = option->choices ? parse_listed_choice(option, member, text) :
						 option->parse(member, text);

	if (!expected)
		return NULL;
	return error_hint(
		error_new(STATUS_USAGE, NULL, "\"%s\" is not valid for --%s", text, option->name),
		"--%s takes %s", option->name, expected);
}

/* Returns the error for the unknown option @word, with the closest known option as its hint. */
static struct error *unknown_option(const struct command *command, const option_list *options,
				    const char *word)
{
	AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(word, "="), word);
	struct error *error = error_new(
		STATUS_USAGE, NULL, "unknown option \"%s\" for \"bbprof %s\"", name, command->name);
	unsigned int nearest = TEXT_UNRELATED;

	vec_each(option, options) {
		unsigned int distance = text_edit_distance(name + strspn(name, "-"), option->name);

		if (distance >= nearest)
			continue;
		nearest = distance;
		error = error_hint(error, "did you mean --%s%s?", option->name,
				   !distance && word[strlen(name)] ? ", with no value" : "");
	}
	if (error->hint)
		return error;
	return error_hint(error, "%ssee \"bbprof %s --help\"",
			  command->arguments == ARGUMENTS_OWN ?
				  "" :
				  "the program's own arguments go after --; ",
			  command->name);
}

bool command_takes_value(const struct command *command, const char *word)
{
	option_list options AUTO_VEC = options_of(command);

	vec_each(option, &options) {
		if (option->value &&
		    (word[1] == '-' ? strcmp(word + 2, option->name) == 0 :
				      word[1] && word[1] == option->letter && !word[2]))
			return true;
	}
	return false;
}

/* Returns the value by which getopt_long() reports @option. */
static int id_of(const option_list *options, const struct cli_option *option)
{
	return option->letter ?: ID_FIRST_LONG + (int)(option - options->at);
}

/* Parses the first @argc words, and sets *@rest to the index of the first word after "--". */
static struct error *parse_words(struct cli *cli, const option_list *options, int argc, char **argv,
				 int *rest)
{
	VEC(struct option) longs AUTO_VEC = { 0 };
	/* "-" returns operands in order, and ":" tells a missing value from an unknown option. */
	char letters[2 * ID_FIRST_LONG] = "-:";

	vec_each(option, options) {
		vec_push(&longs, option->name, option->value != NULL, NULL, id_of(options, option));
		if (option->letter)
			sprintf(letters + strlen(letters), "%c%s", option->letter,
				option->value ? ":" : "");
	}
	vec_push(&longs, 0);
	for (optind = 0;;) {
		const char *word = argv[optind ?: 1] ?: "";
		int index = -1, id = getopt_long(argc, argv, letters, longs.at, &index);

		if (id < 0)
			break;
		/* An abbreviation would stop working when a later release adds an option. */
		if (id == '?' ||
		    (index >= 0 && strcspn(word + 2, "=") != strlen(longs.at[index].name ?: "")))
			return unknown_option(cli->command, options, word);
		if (id == ':')
			return error_hint(error_new(STATUS_USAGE, NULL, "%s needs a value", word),
					  "see \"bbprof %s --help\"", cli->command->name);
		if (id == ID_OPERAND)
			vec_push(&cli->operands, optarg);
		vec_each(option, options) {
			if (id == id_of(options, option))
				TRY(set_option(cli, option, optarg));
		}
	}
	*rest = optind;
	return NULL;
}

/* Returns the index of the first word of @argv that belongs to the compiler. */
static int count_own_words(const option_list *options, char **argv)
{
	int count = 1;

	for (int before = 0; argv[count] && count > before;) {
		const char *word = argv[count];

		before = count;
		vec_each(option, options) {
			size_t length = strlen(option->name);

			if (!text_starts_with(word, "--") ||
			    strncmp(word + 2, option->name, length) != 0)
				continue;
			if (word[2 + length] == '=')
				count++;
			else if (!word[2 + length])
				count += option->value && argv[count + 1] ? 2 : 1;
		}
	}
	return count;
}

static struct error *check_operands(const struct cli *cli)
{
	const struct command *command = cli->command;
	struct error *error;

	if (cli->operands.count < command->min_operands)
		error = error_new(STATUS_USAGE, NULL, "\"bbprof %s\" needs more arguments",
				  command->name);
	else if (cli->operands.count > command->max_operands)
		error = error_new(STATUS_USAGE, NULL, "unexpected argument \"%s\"",
				  cli->operands.at[command->max_operands]);
	else
		return NULL;
	return error_hint(error, "usage: bbprof %s [OPTION...] %s", command->name,
			  command->operands);
}

struct error *command_parse(struct cli *cli, char **argv)
{
	option_list options AUTO_VEC = options_of(cli->command);
	int argc = 0, rest = 0;

	cli->words = argv + 1;
	while (argv[argc])
		argc++;
	if (cli->command->arguments == ARGUMENTS_FOR_COMPILER)
		argc = count_own_words(&options, argv);
	TRY(parse_words(cli, &options, argc, argv, &rest));
	if (cli->help || cli->version)
		return NULL;
	for (; cli->command->arguments == ARGUMENTS_OWN && rest < argc; rest++)
		vec_push(&cli->operands, argv[rest]);
	cli->args = argv + rest;
	return check_operands(cli);
}

void command_print_help(const struct command *command, FILE *file)
{
	option_list options AUTO_VEC = options_of(command);
	const int column = 26;

	fprintf(file,
		"Usage: bbprof %s [OPTION...] %s\n\n%c%s.\n\nOptions (defaults in parentheses):\n",
		command->name, command->operands, command->summary[0] - 'a' + 'A',
		command->summary + 1);
	vec_each(option, &options) {
		int width = option->letter ? fprintf(file, "  -%c, ", option->letter) :
					     fprintf(file, "      ");

		width += fprintf(file, "--%s %s", option->name, option->value ?: "");
		if (width >= column)
			width = fprintf(file, "\n") - 1;
		fprintf(file, "%*s%s\n", column - width, "", option->help);
	}
	if (command->example)
		fprintf(file, "\nExample:\n  bbprof %s %s\n", command->name, command->example);
}

enum child_output cli_program_output(const struct cli *cli)
{
	return cli->format == FORMAT_TABLE ? CHILD_OUTPUT_PASSED : CHILD_OUTPUT_TO_ERRORS;
}
