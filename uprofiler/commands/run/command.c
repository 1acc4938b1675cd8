#include "commands/run/place_and_run.h"
#include "experiment/experiment_command.h"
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
		console_print_warning(error->message,
				      deployment->trial.run.end.kind ?
					      "check the arguments after --, and --call" :
					      error->hint);
	} else {
		console_note(&console, "placed %zu of %s in %s", placed,
			     text_count(deployment->choice.pages.count, "page").text,
			     deployment->pool->name);
	}
	error_free(error);
	console_print_warnings(options, &report);
	return NULL;
}

static struct error *run_program(const struct options *options)
{
	CLEANUP(result_deinit) struct result profile = { 0 };
	CLEANUP(deploy_deinit) struct deployment deployment = { 0 };
	const char *name = options->input ?: DEFAULT_PROFILE;
	struct rig_spec spec = options->rig;

	if (!spec.pool)
		return job_lacks_pool();
	if (!options->input && access(name, F_OK))
		return error_new(STATUS_USAGE, "run \"bbprof profile\" first, or name one with -i",
				 "there is no profile %s", name);
	TRY(result_load(&profile, name));
	if (!options->call_given || spec.target.call == CALL_LONGEST)
		spec.target.call = profile.target.call_first ?: 1;
	spec.target.more_calls = 0;
	TRY(deploy_init(&deployment, &spec, &profile, name, options->top));

	struct error *error = deploy_start(&deployment) ?: place(&deployment, options);

	if (!error || !deployment.trial.run.tracee.pid)
		return error ?: run_detach(&deployment.trial.run, UINT64_MAX);
	/* The caller waits for the program, so that is what has to end with the status. */
	console_print_error(error);
	run_exit(&deployment.trial.run, (int)error->status);
	error_free(error);
	return NULL;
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
