/* "bbprof cc" and "bbprof c++". Their own options come first, and the rest is the compiler's. */
#include "cli/console.h"
#include "instrument/toolchain.h"
#include "util/text.h"

static struct error *compile(const struct options *options, bool is_cxx)
{
	CLEANUP(toolchain_deinit) struct toolchain toolchain = { 0 };
	struct compile_spec spec = options->compile;
	bool compiles_only = false;

	spec.is_cxx = is_cxx;
	spec.args = options->rig.target.args;
	spec.inheritance = options->rig.target.inheritance;
	if (!*spec.args)
		return error_hint(error_new(STATUS_USAGE, NULL, "there is nothing to compile"),
				  "usage: bbprof %s [--roi FUNCTION | --all]... COMPILER-ARG...",
				  is_cxx ? "c++" : "cc");
	for (char *const *arg = spec.args; *arg; arg++) {
		compiles_only |= strcmp(*arg, "-c") == 0;
		if (strcmp(*arg, "--all") == 0 || strcmp(*arg, "--roi") == 0 ||
		    text_starts_with(*arg, "--roi=") || text_starts_with(*arg, "--throttle"))
			return error_new(STATUS_USAGE,
					 "put it first, as in CC=\"bbprof cc --roi FUNCTION\"",
					 "%s comes after an argument of the compiler", *arg);
	}
	TRY(toolchain_init(&toolchain));
	if (spec.throttle.accesses && !spec.all && !spec.functions.count && !compiles_only)
		console_print_warning(
			"only code between BBPROF_ROI_BEGIN and BBPROF_ROI_END is throttled",
			"add --roi FUNCTION or --all, unless the source has those");
	return toolchain_exec(&toolchain, &spec);
}

static struct error *run_cc(const struct options *options)
{
	return compile(options, false);
}

static struct error *run_cxx(const struct options *options)
{
	return compile(options, true);
}

const struct command cc_command = {
	.name = "cc",
	.operands = "COMPILER-ARG...",
	.summary = "stand in for clang, and build a program that counts its memory traffic",
	.example = "--roi solve -O2 -g -o app app.c",
	.groups = OPTIONS_COMPILE,
	.run = run_cc,
};

const struct command cxx_command = {
	.name = "c++",
	.operands = "COMPILER-ARG...",
	.summary = "stand in for clang++ in the same way",
	.example = "--roi Solver::step -O2 -g -o app app.cc",
	.groups = OPTIONS_COMPILE,
	.run = run_cxx,
};
