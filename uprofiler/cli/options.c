#include "cli/options.h"

#include <getopt.h>

#include "cli/console.h"
#include "cli/option_table.h"
#include "util/clock.h"
#include "util/text.h"

static bool offers(const struct command *command, const struct option_entry *entry)
{
	/* Build systems ask a compiler for its version, with -v too. */
	if (command->groups & OPTIONS_COMPILE)
		return entry->group == OPTIONS_COMPILE || entry->id == OPT_HELP;
	return (command->groups | OPTIONS_GENERAL) & entry->group;
}

static bool takes_program(const struct command *command)
{
	return command->groups & (OPTIONS_EXPERIMENT | OPTIONS_RUN | OPTIONS_ROI | OPTIONS_COMPILE |
				  OPTIONS_STUDY | OPTIONS_TASK);
}

static bool is_list_of_quantities(enum option_id id)
{
	return id == OPT_INTENSITY || id == OPT_RATE || id == OPT_BUDGET || id == OPT_PERIOD;
}

static struct error *set_option(struct options *options, const struct command *command, int id,
				const char *text)
{
	each_entry(entry) {
		if ((int)entry->id != id || !offers(command, entry))
			continue;

		if (is_list_of_quantities(entry->id) && parse_has_ambiguous_comma(text))
			return error_new(
				STATUS_USAGE,
				"write a decimal point, as in 1.5%, or give each value its unit",
				"\"%s\" is ambiguous for --%s: the comma may be a decimal "
				"mark, or separate two values",
				text, entry->name);

		const char *wanted = entry->value ? option_set_value(options, entry, text) : NULL;

		if (wanted)
			return error_hint(error_new(STATUS_USAGE, NULL,
						    "\"%s\" is not valid for --%s", text,
						    entry->name),
					  "--%s takes %s", entry->name, wanted);
		option_set_flag(options, entry->id);
	}
	return NULL;
}

static struct error *unknown_option(const struct command *command, const char *word)
{
	AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(word, "="), word);
	struct error *error = error_new(
		STATUS_USAGE, NULL, "unknown option \"%s\" for \"bbprof %s\"", name, command->name);
	unsigned int least = TEXT_UNRELATED;

	each_entry(entry) {
		unsigned int unlikeness = text_unlikeness(name + strspn(name, "-"), entry->name);

		if (!offers(command, entry) || unlikeness >= least)
			continue;
		least = unlikeness;
		error = error_hint(error, "did you mean --%s%s?", entry->name,
				   !unlikeness && word[strlen(name)] ? ", with no value" : "");
	}
	if (error->hint)
		return error;
	return error_hint(error, "%ssee \"bbprof %s --help\"",
			  takes_program(command) ? "the program's own arguments go after --; " : "",
			  command->name);
}

bool options_takes_next(const char *word)
{
	each_entry(entry) {
		if (entry->value && (word[1] == '-' ? strcmp(word + 2, entry->name) == 0 :
						      word[1] == (int)entry->id && !word[2]))
			return true;
	}
	return false;
}

/* Returns the index of the first word after "--", through @rest. */
static struct error *parse_words(struct options *options, const struct command *command, int argc,
				 char **argv, int *rest)
{
	struct option longs[OPT_COUNT] = { 0 }, *next = longs;
	/* Operands come in order, and a missing value differs from an unknown option. */
	char letters[2 * OPT_FORMAT] = "-:";

	each_entry(entry) {
		if (!offers(command, entry))
			continue;
		*next++ = (struct option){ entry->name, entry->value != NULL, NULL, entry->id };
		if (entry->id < OPT_FORMAT)
			sprintf(letters + strlen(letters), "%c%s", entry->id,
				entry->value ? ":" : "");
	}
	for (optind = 0;;) {
		const char *word = argv[optind ?: 1] ?: "";
		int index = -1, id = getopt_long(argc, argv, letters, longs, &index);

		if (id < 0)
			break;
		/* An abbreviation would stop working when a later release adds an option. */
		if (id == '?' ||
		    (index >= 0 && strcspn(word + 2, "=") != strlen(longs[index].name ?: "")))
			return unknown_option(command, word);
		if (id == ':')
			return error_hint(error_new(STATUS_USAGE, NULL, "%s needs a value", word),
					  "see \"bbprof %s --help\"", command->name);
		if (id == OPT_OPERAND)
			vec_push(&options->operands, optarg);
		else
			TRY(set_option(options, command, id, optarg));
	}
	*rest = optind;
	return NULL;
}

/* Counts the words of @argv up to the first that is the compiler's. */
static int count_own_words(const struct command *command, char **argv)
{
	int count = 1;

	for (int before = 0; argv[count] && count > before;) {
		const char *word = argv[count];

		before = count;
		each_entry(entry) {
			size_t length = strlen(entry->name);

			if (!offers(command, entry) || !text_starts_with(word, "--") ||
			    strncmp(word + 2, entry->name, length) != 0)
				continue;
			if (!word[2 + length] || word[2 + length] == '=')
				count += options_takes_next(word) && argv[count + 1] ? 2 : 1;
		}
	}
	return count;
}

static struct error *check_operands(const struct options *options, const struct command *command)
{
	struct error *error;

	if (options->operands.count < command->least_operands)
		error = error_new(STATUS_USAGE, NULL, "\"bbprof %s\" needs more arguments",
				  command->name);
	else if (options->operands.count > command->most_operands)
		error = error_new(STATUS_USAGE, NULL, "unexpected argument \"%s\"",
				  options->operands.at[command->most_operands]);
	else
		return NULL;
	return error_hint(error, "usage: bbprof %s [OPTION...] %s", command->name,
			  command->operands);
}

struct error *options_parse(struct options *options, const struct command *command, char **argv,
			    const struct inheritance *inheritance)
{
	struct target_spec *target = &options->rig.target;
	int argc = 0, rest = 0;

	*options = (struct options){
		.words = argv + 1,
		.regulate.regulator_cpu = CPU_ANY,
		.rig = { .backend = "auto",
			 .rank_by = "time",
			 .regions = REGIONS_ALL,
			 .seed = (uint32_t)clock_now_ns() },
	};
	*target = (struct target_spec){ .call = 1,
					.cpu = CPU_ANY,
					.helper_cpu = CPU_ANY,
					.timeout_ns = 60 * NS_PER_S,
					.inheritance = inheritance,
					.warn = console_interject };
	while (argv[argc])
		argc++;
	if (command->groups & OPTIONS_COMPILE)
		argc = count_own_words(command, argv);
	TRY(parse_words(options, command, argc, argv, &rest));
	if (options->help || options->version)
		return NULL;

	for (; !takes_program(command) && rest < argc; rest++)
		vec_push(&options->operands, argv[rest]);
	TRY(check_operands(options, command));
	if (options->operands.count >= 2) {
		target->program = options->operands.at[0];
		target->function = options->operands.at[1];
	}
	target->args = argv + rest;
	return NULL;
}

void options_deinit(struct options *options)
{
	vec_free(&options->operands);
	vec_free(&options->compile.functions);
	vec_free(&options->bench.own.pools);
	vec_free(&options->bench.stress.pools);
	mandate_deinit(&options->regulate);
	vec_free(&options->inject.levels);
}

void options_print_help(const struct command *command, FILE *file)
{
	const int column = 26;

	fprintf(file,
		"Usage: bbprof %s [OPTION...] %s\n\n%c%s.\n\nOptions (defaults in parentheses):\n",
		command->name, command->operands, command->summary[0] - 'a' + 'A',
		command->summary + 1);
	each_entry(entry) {
		if (!offers(command, entry))
			continue;

		int width = entry->id < OPT_FORMAT ? fprintf(file, "  -%c, ", entry->id) :
						     fprintf(file, "      ");

		width += fprintf(file, "--%s %s", entry->name, entry->value ?: "");
		if (width >= column)
			width = fprintf(file, "\n") - 1;
		fprintf(file, "%*s%s\n", column - width, "", entry->help);
	}
	if (command->example)
		fprintf(file, "\nExample:\n  bbprof %s %s\n", command->name, command->example);
}
