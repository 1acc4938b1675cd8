#include <sys/resource.h>

#include "cli/job.h"
#include "experiment/deploy.h"
#include "util/text.h"

/* Whatever goes wrong here, the program is the user's, and runs on if it can. */
static struct error *place(struct deployment *deployment, const struct options *options)
{
	CLEANUP(result_deinit) struct result report = { 0 };
	struct console console;
	size_t placed = 0;
	struct error *error = deploy_place(deployment, &report, &placed);

	if (error && error->cause == CAUSE_DAMAGED)
		return error;
	console_init(&console, options);
	if (error) {
		error = error_reword(error, "%s pages were placed: %s", placed ? "not all" : "no",
				     error->message);
		console_print_warning(error->message, error->hint);
	} else {
		console_note(&console, "placed %zu of %s in %s", placed,
			     text_count(deployment->choice.pages.count, "page").text,
			     deployment->pool->name);
	}
	error_free(error);
	console_print_warnings(options, &report);
	return NULL;
}

static struct error *supervise(const struct options *options, struct event *end)
{
	CLEANUP(result_deinit) struct result profile = { 0 };
	CLEANUP(deploy_deinit) struct deployment deployment = { 0 };
	const char *name = options->input ?: DEFAULT_PROFILE;
	struct rig_spec spec = options->rig;

	if (!spec.pool)
		return error_new(
			STATUS_USAGE,
			"give --pool, as in --pool colors:0-3/16; \"bbprof pools\" lists more",
			"there is no pool to move the pages into");
	if (!options->input && access(name, F_OK))
		return error_new(STATUS_USAGE, "run \"bbprof profile\" first, or name one with -i",
				 "there is no profile %s", name);
	TRY(result_load(&profile, name));
	if (!options->call_given || spec.target.call == CALL_LONGEST)
		spec.target.call = profile.target.call_first ?: 1;
	TRY(deploy_init(&deployment, &spec, &profile, name, options->top));
	TRY(deploy_start(&deployment));
	TRY(place(&deployment, options));
	return deploy_release(&deployment, end);
}

static struct error *run_program(const struct options *options)
{
	struct event end = { 0 };
	sigset_t signals;

	TRY(supervise(options, &end));
	if (end.kind == EVENT_EXITED)
		exit(end.value);

	/* The shell is to see the same end, and the core file to stay the program's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	signal(end.value, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, end.value);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	raise(end.value);
	exit(128 + end.value);
}

const struct command run_command = {
	.name = "run",
	.operands = "PROGRAM FUNCTION [-- ARG...]",
	.summary = "place a profile's top pages, detach, and let the program run",
	.example = "./app work --top 40 --pool private -- --frames 1000",
	.groups = OPTIONS_PLACE | OPTIONS_RUN,
	.least_operands = 2,
	.most_operands = 2,
	.run = run_program,
};
