#include "experiment/experiment_command.h"

#include "util/text.h"

struct error *job_init(struct job *job, struct experiment_options *options,
		       const struct profile *saved)
{
	struct rig_spec spec = options->spec;

	job->cli = &options->cli;
	target_spec_complete(&spec.target, job->cli);
	spec.seed = job->cli->seed;
	spec.progress = (struct progress){ console_progress, &job->cli->console };
	if (saved && !spec.target.call_given && saved->method.call_first) {
		spec.target.call = saved->method.call_first;
		spec.target.more_calls = method_more_calls(&saved->method);
	}
	return rig_init(&job->rig, &spec);
}

void job_deinit(struct job *job)
{
	if (job->cli)
		console_clear(&job->cli->console);
	rig_deinit(&job->rig);
}

struct error *job_check_output(const struct job *job, const char *path)
{
	return save_check_path(path, job->rig.session.target.program.path);
}

static void say_method(struct job *job)
{
	const struct session *session = &job->rig.session;
	const struct target *target = &session->target;

	if (!job->rig.spec.backend || job->cli->verbose)
		console_note(&job->cli->console,
			     "measuring with the %s back end; the call touches %s",
			     job->rig.backend->ops->name,
			     text_count(session->footprint.pages.count, "page").text);
	if (target->spec.call == CALL_LONGEST)
		console_note(&job->cli->console, "call %llu is the longest",
			     (unsigned long long)session->call);
	if (session->restart_reason)
		console_note(
			&job->cli->console,
			"every trial starts the program anew (exec), with its effects held back, "
			"because %s",
			session->restart_reason);
	if (job->cli->verbose)
		console_note(
			&job->cli->console,
			"core %d at %s priority; the clock steps by %s; a stop takes %s; seed %llu",
			target->scheduling.cpus.target,
			target->scheduling.target_priority ? "real-time" : "ordinary",
			text_duration(target->counter.resolution_ns).text,
			text_duration(target->latency.trap_ticks * target->counter.ns_per_tick)
				.text,
			(unsigned long long)job->rig.spec.seed);
}

struct error *job_start(struct job *job)
{
	console_status(&job->cli->console, "running to the call");
	TRY(session_start(&job->rig.session));
	say_method(job);
	return NULL;
}

static struct error *finish(void *session, warning_list *warnings)
{
	return session_finish(session, warnings);
}

struct error *job_conclude(struct job *job, struct result *result, const char *path,
			   struct error *error)
{
	if (!result->target.program)
		return error;

	struct error *unsaved = save_around(
		job->cli, result, path,
		&(struct ending){ job->rig.spec.target.show_output, finish, &job->rig.session },
		&error);

	job_deinit(job);
	return save_present(job->cli, result, path, unsaved, error);
}
