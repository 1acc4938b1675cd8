/*
 * "bbprof cc" and "bbprof c++" wrap clang to build instrumented programs. Their own options come
 * first, and all further arguments go to the compiler.
 */
#include "cli/command.h"
#include "instrument/toolchain.h"
#include "util/text.h"

struct cc_options {
	struct cli cli;
	struct compile_spec spec;
};

static const char *option_roi(void *member, const char *text)
{
	vec_push(&((struct compile_spec *)member)->functions, text);
	return *text && *text != '-' && !strchr(text, '\n') ? NULL : "a function's name";
}

static const char *option_throttle(void *member, const char *text)
{
	struct bbprof_throttle *throttle = member;

	return bbprof_throttle_parse(text, throttle) && throttle->accesses ?
		       NULL :
		       "A:C, with A from 1 to 1024 and C up to 100000000, as in 1:100";
}

#define OPTIONS struct cc_options
static const struct cli_option option_table[] = {
	OPTION("roi", "FUNCTION", spec, option_roi,
	       "make each call of FUNCTION a code region; may be repeated"),
	FLAG("all", spec.all, "make the whole program one code region"),
	OPTION("throttle", "A:C", spec.throttle, option_throttle,
	       "in code regions, run C idle instructions after every A loads and stores"),
	FLAG("naive", spec.naive, "give each access a counter, as a slow cross-check"),
	{ 0 },
};

static void options_deinit(void *options)
{
	vec_free(&((struct cc_options *)options)->spec.functions);
}

static struct error *compile(const struct cc_options *options, bool is_cxx)
{
	CLEANUP(toolchain_deinit) struct toolchain toolchain = { 0 };
	struct compile_spec spec = options->spec;
	bool compiles_only = false;

	spec.is_cxx = is_cxx;
	spec.args = options->cli.args;
	spec.startup = options->cli.startup;
	if (!*spec.args)
		return error_hint(error_new(STATUS_USAGE, NULL, "there is nothing to compile"),
				  "usage: bbprof %s [--roi FUNCTION | --all]... COMPILER-ARG...",
				  is_cxx ? "c++" : "cc");
	for (char *const *arg = spec.args; *arg; arg++) {
		compiles_only |= strcmp(*arg, "-c") == 0;
		if (strcmp(*arg, "--all") == 0 || strcmp(*arg, "--naive") == 0 ||
		    strcmp(*arg, "--roi") == 0 || text_starts_with(*arg, "--roi=") ||
		    text_starts_with(*arg, "--throttle"))
			return error_new(STATUS_USAGE,
					 "put it first, as in CC=\"bbprof cc --roi FUNCTION\"",
					 "%s comes after an argument of the compiler", *arg);
	}
	TRY(toolchain_init(&toolchain));
	if (spec.throttle.accesses && !spec.all && !spec.functions.count && !compiles_only)
		console_print_warning(
			"only code between BBPROF_ROI_BEGIN and BBPROF_ROI_END is throttled",
			"add --roi FUNCTION or --all, unless the source has those markers");
	return toolchain_exec(&toolchain, &spec);
}

static struct error *run_cc(void *options)
{
	return compile(options, false);
}

static struct error *run_cxx(void *options)
{
	return compile(options, true);
}

const struct command cc_command = {
	.name = "cc",
	.operands = "COMPILER-ARG...",
	.summary = "compile with clang, adding code that counts the memory traffic",
	.example = "--roi solve -O2 -g -o app app.c",
	.arguments = ARGUMENTS_FOR_COMPILER,
	COMMAND_OPTIONS(option_table),
	.deinit = options_deinit,
	.run = run_cc,
};

const struct command cxx_command = {
	.name = "c++",
	.operands = "COMPILER-ARG...",
	.summary = "compile with clang++, adding code that counts the memory traffic",
	.example = "--roi Solver::step -O2 -g -o app app.cc",
	.arguments = ARGUMENTS_FOR_COMPILER,
	COMMAND_OPTIONS(option_table),
	.deinit = options_deinit,
	.run = run_cxx,
};
