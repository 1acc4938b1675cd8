#include "cli/options.h"

#include <getopt.h>

#include "util/clock.h"
#include "util/parse.h"
#include "util/text.h"

#define MOST_SAMPLES 1000000

/* Those that have a letter are that letter. */
enum option_id {
	OPT_OPERAND = 1,
	OPT_OUTPUT = 'o',
	OPT_INPUT = 'i',
	OPT_SAMPLES = 'n',
	OPT_QUIET = 'q',
	OPT_VERBOSE = 'v',
	OPT_HELP = 'h',
	OPT_FORMAT = 256,
	OPT_VERSION,
	OPT_NO_PLOT,
	OPT_BACKEND,
	OPT_MODE,
	OPT_RESTART,
	OPT_APPEND,
	OPT_EXHAUSTIVE,
	OPT_REGIONS,
	OPT_CALL,
	OPT_CPU,
	OPT_EVICTOR_CPU,
	OPT_SEED,
	OPT_TIMEOUT,
	OPT_TIME_LIMIT,
	OPT_THEN,
	OPT_SHOW_OUTPUT,
	OPT_REVERSE,
	OPT_TOP,
	OPT_VIEW,
};

struct option_entry {
	enum option_id id;
	enum option_group group;
	const char *name;
	const char *value; /* NULL for a flag; a|b|c for a choice */
	const char *help;
};

/* clang-format off */
static const struct option_entry entries[] = {
	{ OPT_OUTPUT, OPTIONS_EXPERIMENT, "output", "FILE",
	  "result file (bbprof-COMMAND.json); its plot goes beside it" },
	{ OPT_OUTPUT, OPTIONS_PLOT, "output", "FILE",
	  "picture, as .svg, .png or .pdf (the first result's name, as .svg)" },
	{ OPT_VIEW, OPTIONS_PLOT, "view", "both|importance|address", "which panels a profile gets" },
	{ OPT_REGIONS, OPTIONS_PLOT, "regions", "LIST", "draw only the pages in these regions (all)" },
	{ OPT_INPUT, OPTIONS_RANK, "input", "FILE",
	  "profile to use (bbprof-profile.json, which is measured if it is missing)" },
	{ OPT_REVERSE, OPTIONS_RANK, "reverse", NULL, "cache the least important pages first" },
	{ OPT_CALL, OPTIONS_EXPERIMENT, "call", "N|longest",
	  "which call to measure (1, or the profile's)" },
	{ OPT_REGIONS, OPTIONS_EXPERIMENT, "regions", "LIST",
	  "of heap,stack,data,text,anon,file,libs,all (all)" },
	{ OPT_SAMPLES, OPTIONS_EXPERIMENT, "samples", "N",
	  "samples per page or point (9, and up to 50 if they fit in 7 s)" },
	{ OPT_APPEND, OPTIONS_PROFILE, "append", NULL, "add the samples to the existing result file" },
	{ OPT_EXHAUSTIVE, OPTIONS_EXPERIMENT, "exhaustive", NULL,
	  "measure every page, or every point of a curve, N times" },
	{ OPT_BACKEND, OPTIONS_EXPERIMENT, "backend", "auto|kernel|evict|move",
	  "how a page loses its cache" },
	{ OPT_MODE, OPTIONS_EXPERIMENT, "mode", "keep|drop",
	  "cache only the page under test, or all but that page" },
	{ OPT_RESTART, OPTIONS_EXPERIMENT, "restart", "auto|snapshot|exec",
	  "fork the target at the entry for each trial, or start it anew" },
	{ OPT_THEN, OPTIONS_EXPERIMENT, "then", "finish|kill",
	  "let the program end after the call, or kill it (for servers)" },
	{ OPT_SHOW_OUTPUT, OPTIONS_EXPERIMENT, "show-output", NULL,
	  "let the program's output through, once" },
	{ OPT_CPU, OPTIONS_EXPERIMENT, "cpu", "N", "the target's core" },
	{ OPT_EVICTOR_CPU, OPTIONS_EXPERIMENT, "evictor-cpu", "N", "the evictor's core" },
	{ OPT_SEED, OPTIONS_EXPERIMENT, "seed", "N", "the order of the trials (random)" },
	{ OPT_TIMEOUT, OPTIONS_EXPERIMENT, "timeout", "TIME", "limit for one run of the program (60s)" },
	{ OPT_TIME_LIMIT, OPTIONS_EXPERIMENT, "time-limit", "TIME",
	  "stop measuring after this long, and save what there is" },
	{ OPT_NO_PLOT, OPTIONS_EXPERIMENT, "no-plot", NULL, "draw no plot" },
	{ OPT_FORMAT, OPTIONS_FORMAT, "format", "table|json|csv", "what goes to standard output" },
	{ OPT_TOP, OPTIONS_ROWS, "top", "K|all", "how many pages the table lists" },
	{ OPT_QUIET, OPTIONS_GENERAL, "quiet", NULL, "no progress and no notes; warnings stay" },
	{ OPT_VERBOSE, OPTIONS_GENERAL, "verbose", NULL, "say more about the method" },
	{ OPT_HELP, OPTIONS_GENERAL, "help", NULL, "show this help" },
	{ OPT_VERSION, OPTIONS_GENERAL, "version", NULL, "show the version" },
};
/* clang-format on */

#define each_entry(entry)                                                                       \
	for (const struct option_entry *entry = entries; entry < entries + ARRAY_SIZE(entries); \
	     entry++)

static bool offers(const struct command *command, const struct option_entry *entry)
{
	return (command->groups | OPTIONS_GENERAL) & entry->group;
}

/* Stores the index of @text among @names into the enum or bool @field, and is whether it has one.
 */
#define CHOOSE(field, text, names)                     \
	({                                             \
		int index = parse_choice(text, names); \
		(field) = index < 0 ? 0 : index;       \
		index >= 0;                            \
	})

static bool parse_cpu(const char *text, int *cpu)
{
	uint64_t number;
	bool valid = parse_integer(text, 0, INT32_MAX, &number);

	*cpu = valid ? (int)number : CPU_ANY;
	return valid;
}

/* Returns NULL, or what the option takes if @text is not that. */
static const char *set_value(struct options *options, const struct option_entry *entry,
			     const char *text)
{
	static const char *const formats[] = { "table", "json", "csv", NULL };
	static const char *const endings[] = { "finish", "kill", NULL };
	const char *const time = "a time, such as 500ms, 30s or 2m";
	struct rig_spec *rig = &options->rig;
	struct target_spec *target = &rig->target;

	switch (entry->id) {
	case OPT_OUTPUT:
		options->output = text;
		return *text ? NULL : "a file name";
	case OPT_INPUT:
		options->input = text;
		return *text ? NULL : "a file name";
	case OPT_FORMAT:
		return CHOOSE(options->format, text, formats) ? NULL : entry->value;
	case OPT_VIEW:
		return CHOOSE(options->view, text, plot_view_names) ? NULL : entry->value;
	case OPT_TOP:
		options->rows = SIZE_MAX;
		return strcmp(text, "all") == 0 ||
				       parse_integer(text, 1, SIZE_MAX, &options->rows) ?
			       NULL :
			       "a number from 1, or \"all\"";
	case OPT_SAMPLES:
		return parse_integer(text, 1, MOST_SAMPLES, &rig->samples) ?
			       NULL :
			       "a number from 1 to 1000000";
	case OPT_BACKEND:
		rig->backend = text;
		return parse_choice(text, backend_names) >= 0 ? NULL : entry->value;
	case OPT_MODE:
		return CHOOSE(rig->mode, text, mode_names) && rig->mode ? NULL : entry->value;
	case OPT_REGIONS:
		return regions_parse(text, &rig->regions) ?
			       NULL :
			       "a list of heap,stack,data,text,anon,file,libs,all";
	case OPT_SEED:
		return parse_integer(text, 0, (1ULL << 52), &rig->seed) ? NULL :
									  "a number from 0 to 2^52";
	case OPT_TIME_LIMIT:
		return parse_duration(text, &rig->time_limit_ns) ? NULL : time;
	case OPT_TIMEOUT:
		return parse_duration(text, &target->timeout_ns) ? NULL : time;
	case OPT_RESTART:
		return CHOOSE(target->restart, text, restart_names) ? NULL : entry->value;
	case OPT_THEN:
		return CHOOSE(target->then_kill, text, endings) ? NULL : entry->value;
	case OPT_CALL:
		options->call_given = true;
		target->call = CALL_LONGEST;
		return strcmp(text, "longest") == 0 ||
				       parse_integer(text, 1, 1ULL << 52, &target->call) ?
			       NULL :
			       "a number from 1, or \"longest\"";
	case OPT_CPU:
	case OPT_EVICTOR_CPU:
		return parse_cpu(text, entry->id == OPT_CPU ? &target->cpu : &target->helper_cpu) ?
			       NULL :
			       "the number of a core";
	default:
		return NULL;
	}
}

static void set_flag(struct options *options, enum option_id id)
{
	options->help |= id == OPT_HELP;
	options->version |= id == OPT_VERSION;
	options->quiet |= id == OPT_QUIET;
	options->verbose |= id == OPT_VERBOSE;
	options->no_plot |= id == OPT_NO_PLOT;
	options->append |= id == OPT_APPEND;
	options->reverse |= id == OPT_REVERSE;
	options->rig.exhaustive |= id == OPT_EXHAUSTIVE;
	options->rig.target.show_output |= id == OPT_SHOW_OUTPUT;
}

static struct error *set_option(struct options *options, const struct command *command, int id,
				const char *text)
{
	each_entry(entry) {
		if ((int)entry->id != id || !offers(command, entry))
			continue;

		const char *wanted = entry->value ? set_value(options, entry, text) : NULL;

		if (wanted)
			return error_hint(error_new(STATUS_USAGE, NULL,
						    "\"%s\" is not valid for --%s", text,
						    entry->name),
					  "--%s takes %s", entry->name, wanted);
		set_flag(options, entry->id);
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
			  command->groups & OPTIONS_EXPERIMENT ?
				  "the program's own arguments go after --; " :
				  "",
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
	struct option longs[ARRAY_SIZE(entries) + 1] = { 0 }, *next = longs;
	/* Operands come in order, and a missing value differs from an unknown option. */
	char letters[2 * ARRAY_SIZE(entries)] = "-:";

	each_entry(entry) {
		if (!offers(command, entry))
			continue;
		*next++ = (struct option){ entry->name, entry->value != NULL, NULL, entry->id };
		if (entry->id < OPT_FORMAT)
			sprintf(letters + strlen(letters), "%c%s", entry->id,
				entry->value ? ":" : "");
	}
	for (optind = 0;;) {
		const char *word = argv[optind ?: 1];
		int index = -1, id = getopt_long(argc, argv, letters, longs, &index);

		if (id < 0)
			break;
		/* An abbreviation would stop working when a later release adds an option. */
		if (id == '?' ||
		    (index >= 0 && strcspn(word + 2, "=") != strlen(longs[index].name)))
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
	int argc = 0, rest;

	*options = (struct options){
		.rig = { .backend = "auto",
			 .regions = REGIONS_ALL,
			 .seed = (uint32_t)clock_now_ns() },
	};
	*target = (struct target_spec){ .call = 1,
					.cpu = CPU_ANY,
					.helper_cpu = CPU_ANY,
					.timeout_ns = 60 * NS_PER_S,
					.inheritance = inheritance };
	while (argv[argc])
		argc++;
	TRY(parse_words(options, command, argc, argv, &rest));
	if (options->help || options->version)
		return NULL;

	for (; !(command->groups & OPTIONS_EXPERIMENT) && rest < argc; rest++)
		vec_push(&options->operands, argv[rest]);
	TRY(check_operands(options, command));
	if (options->operands.count >= 2) {
		target->program = options->operands.at[0];
		target->function = options->operands.at[1];
		target->args = argv + rest;
	}
	return NULL;
}

void options_deinit(struct options *options)
{
	vec_free(&options->operands);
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
