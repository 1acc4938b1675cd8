#include "experiment/experiment_command.h"

#include "experiment/live_options.h"
#include "target/whole_run.h"
#include "util/text.h"

struct error *experiment_command_init(struct experiment_command *command,
				      struct experiment_options *options,
				      const struct profile *saved)
{
	struct experiment_spec spec = options->spec;

	command->cli = &options->cli;
	target_spec_complete(&spec.target, command->cli);
	TRY(live_options_settle(&spec, command->cli, saved));
	spec.input = options->input;
	spec.seed = command->cli->seed;
	spec.progress = (struct progress){ console_progress, &command->cli->console };
	if (saved && !spec.target.pid && !spec.target.call_given && saved->method.call_first &&
	    !is_whole_run(spec.target.function)) {
		spec.target.call = saved->method.call_first;
		spec.target.more_calls = method_more_calls(&saved->method);
	}
	return experiment_init(&command->experiment, &spec);
}

void experiment_command_deinit(struct experiment_command *command)
{
	if (command->cli)
		console_clear(&command->cli->console);
	experiment_deinit(&command->experiment);
}

struct error *experiment_command_check_output(const struct experiment_command *command,
					      const char *path)
{
	return save_check_path(path, command->experiment.session.target.program.path);
}

static void print_method(struct experiment_command *command)
{
	const struct session *session = &command->experiment.session;
	const struct target *target = &session->target;

	if (!command->experiment.spec.backend || command->cli->verbose)
		console_note(&command->cli->console,
			     "measuring with the %s back end; the %s touches %s",
			     command->experiment.backend->ops->name,
			     is_whole_run(target->spec.function) ? "whole run" : "call",
			     text_count(session->footprint.pages.count, "page").text);
	if (target->spec.call == CALL_LONGEST)
		console_note(&command->cli->console, "call %llu is the longest",
			     (unsigned long long)session->call);
	if (session->restart_reason && session->restart->uses_real_calls)
		console_note(&command->cli->console,
			     "every trial is a real call (live), because the function is called "
			     "often and %s",
			     session->restart_reason);
	else if (session->restart_reason)
		console_note(
			&command->cli->console,
			"every trial starts the program anew (exec), with its effects held back, "
			"because %s",
			session->restart_reason);
	if (command->cli->verbose && !session->restart->uses_real_calls)
		console_note(&command->cli->console,
			     "core %d at %s priority; the clock's resolution is %s; a ptrace stop "
			     "takes %s; seed %llu",
			     target->scheduling.cpus.target,
			     target->scheduling.target_priority ? "real-time" : "ordinary",
			     text_duration(target->counter.resolution_ns).text,
			     text_duration(target->latency.trap_ticks * target->counter.ns_per_tick)
				     .text,
			     (unsigned long long)command->experiment.spec.seed);
}

struct error *experiment_command_start(struct experiment_command *command)
{
	console_status(&command->cli->console, "running to the call");
	TRY(experiment_start(&command->experiment));
	print_method(command);
	return NULL;
}

static struct error *finish(void *session, warning_list *warnings)
{
	return session_finish(session, warnings);
}

struct error *experiment_command_conclude(struct experiment_command *command, struct result *result,
					  struct method *method, const char *path,
					  struct error *error)
{
	struct session *session = &command->experiment.session;

	session_leave_process(session);
	if (!result->target.program)
		return error;
	method->longest_pause_ns = session->live_trials.live.longest_pause_ns;

	struct error *save_error = save_and_finish_program(
		command->cli, result, path,
		&(struct finisher){ command->experiment.spec.target.show_output, finish,
				    &command->experiment.session },
		&error);

	experiment_command_deinit(command);
	return save_present(command->cli, result, path, save_error, error);
}
