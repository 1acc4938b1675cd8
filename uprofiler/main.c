/* Finds the command, runs it, and turns its outcome into an exit status. */
#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>

#include "cli/version.h"
#include "commands/command_list.h"
#include "util/clock.h"
#include "util/text.h"

#define SEE_HELP "\"bbprof --help\" lists the commands"

static void print_help(void)
{
	puts("Usage: bbprof COMMAND [OPTION...] [ARGUMENT...]\n\n"
	     "Finds the memory pages that decide a function's runtime, in an unmodified "
	     "program.\n\n"
	     "Commands:");
	for (size_t i = 0; commands[i]; i++)
		printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
	puts("\nStart with \"bbprof profile PROGRAM FUNCTION -- ARG...\".\n"
	     "\"bbprof COMMAND --help\" lists a command's options.\n\n"
	     "Exit status: 0 done, 1 the experiment failed, 2 bad usage or input,\n"
	     "3 this machine cannot do it, 4 diff --fail-above found a regression.");
}

static struct error *find_command(const char *name, const struct command **command)
{
	struct error *error = error_new(STATUS_USAGE, SEE_HELP, "unknown command \"%s\"", name);

	for (size_t i = 0; commands[i]; i++) {
		if (strcmp(name, commands[i]->name) == 0) {
			*command = commands[i];
			error_free(error);
			return NULL;
		}
		if (text_edit_distance(name, commands[i]->name) != TEXT_UNRELATED)
			error = error_hint(error, "did you mean \"%s\"?", commands[i]->name);
	}
	return error;
}

/* Returns whether @word is an option of any command that takes the next word as its value. */
static bool takes_value(const char *word)
{
	for (size_t i = 0; commands[i]; i++) {
		if (command_takes_value(commands[i], word))
			return true;
	}
	return false;
}

/* Removes the first operand, which names the command, from @argv. Returns it, or NULL. */
static char *take_command_name(char **argv)
{
	char **word = argv + 1;

	while (*word && (*word)[0] == '-' && strcmp(*word, "--") != 0)
		word += takes_value(*word) && word[1] ? 2 : 1;
	if (!*word || (*word)[0] == '-')
		return NULL;

	char *taken = *word;

	for (; *word; word++)
		word[0] = word[1];
	return taken;
}

static void free_options(struct cli **cli)
{
	if ((*cli)->command->deinit)
		(*cli)->command->deinit(*cli);
	vec_free(&(*cli)->operands);
	free(*cli);
}

static struct error *dispatch(char **argv, const struct startup_env *startup)
{
	static const struct cli no_options;
	static const struct command none = { .name = "COMMAND",
					     .defaults = &no_options,
					     .options_bytes = sizeof(no_options) };
	const struct command *command = &none;
	const char *name = take_command_name(argv);
	bool help = name && strcmp(name, "help") == 0;

	if (help)
		name = take_command_name(argv);
	if (name)
		TRY(find_command(name, &command));

	CLEANUP(free_options)
	struct cli *cli = memcpy(xcalloc(1, command->options_bytes), command->defaults,
				 command->options_bytes);

	cli->command = command;
	cli->commands = commands;
	cli->startup = startup;
	cli->seed = (uint32_t)clock_now_ns();
	if (!help && (name || argv[1]))
		TRY(command_parse(cli, argv));
	console_init(&cli->console);

	if (cli->version)
		puts("bbprof " VERSION);
	else if ((help || cli->help) && name)
		command_print_help(command, stdout);
	else if (help || cli->help)
		print_help();
	else if (!command->run)
		return error_new(STATUS_USAGE, SEE_HELP, "no command given");
	else
		return command->run(cli);
	return NULL;
}

/*
 * Returns the environment that bbprof was started with, for passing on to the target. When bbprof
 * has file capabilities, the dynamic loader removes variables such as LD_LIBRARY_PATH from environ.
 * The kernel's copy of the strings is still on the stack, between the last argument and AT_EXECFN.
 */
static char **original_environment(char *last_argument)
{
	const char *end = (const char *)getauxval(AT_EXECFN);
	VEC(char *) variables = { 0 };

	if (getauxval(AT_SECURE)) {
		for (char *at = strchr(last_argument, '\0') + 1; at < end; at += strlen(at) + 1) {
			if (strchr(at, '='))
				vec_push(&variables, at);
		}
	} else {
		for (char **variable = environ; *variable; variable++)
			vec_push(&variables, *variable);
	}
	vec_push(&variables, NULL);
	return variables.at;
}

/*
 * Opens /dev/null on any of descriptors 0 to 2 that is closed. Otherwise the next file opened would
 * become a standard stream.
 */
static void fill_standard_streams(void)
{
	for (int fd = 0; fd < 3; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			abort();
	}
}

static bool output_has_no_reader(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) > 0 && (output.revents & POLLERR);
}

int main(int argc, char **argv)
{
	if (argc < 1)
		return STATUS_USAGE;

	struct startup_env startup = { .environment = original_environment(argv[argc - 1]) };

	fill_standard_streams();
	signals_install(&startup.signals);

	struct error *error = dispatch(argv, &startup);

	/* It is not an error if the reader, such as head, has closed the pipe early. */
	if ((fflush(stdout) || ferror(stdout)) && !error && !output_has_no_reader())
		error = error_new(STATUS_FAILED,
				  "check that the output's file system has free space",
				  "cannot write to standard output");
	if (error && error->cause != CAUSE_PASSED_ON)
		console_print_error(error);

	int status = error ? (int)error->status : STATUS_OK;

	error_free(error);
	free(startup.environment);
	/* Die of the signal that interrupted us, since only then does a shell stop its script. */
	if (signals_interrupted()) {
		signal(signals_interrupted(), SIG_DFL);
		raise(signals_interrupted());
	}
	return status;
}
