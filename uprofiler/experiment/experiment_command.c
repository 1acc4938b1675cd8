#include "experiment/experiment_command.h"

#include "util/text.h"

struct error *job_init(struct job *job, const struct options *options, const struct result *saved)
{
	struct rig_spec spec = options->rig;

	job->options = options;
	console_init(&job->console, options);
	spec.progress = console_progress(&job->console);
	/* Only a profile that is about to be measured has pages to name. */
	spec.target.names_allocations = !options->no_allocations && (!saved || options->append);
	if (saved && !options->call_given && saved->target.call_first) {
		spec.target.call = saved->target.call_first;
		spec.target.more_calls = result_more_calls(saved);
	}
	return rig_init(&job->rig, &spec);
}

void job_deinit(struct job *job)
{
	console_clear(&job->console);
	rig_deinit(&job->rig);
}

struct error *job_check_output(const struct job *job, const char *path)
{
	return save_check_path(path, job->rig.session.target.launcher.path);
}

static void say_method(struct job *job)
{
	const struct session *session = &job->rig.session;
	const struct target *target = &session->target;

	if (strcmp(job->rig.spec.backend, "auto") == 0 || job->options->verbose)
		console_note(&job->console, "measuring with the %s back end; the call touches %s",
			     job->rig.backend->ops->name,
			     text_count(session->footprint.pages.count, "page").text);
	if (target->spec.call == CALL_LONGEST)
		console_note(&job->console, "call %llu is the longest",
			     (unsigned long long)session->call);
	if (session->restart_reason)
		console_note(
			&job->console,
			"every trial starts the program anew (exec), with its effects held back, "
			"because %s",
			session->restart_reason);
	if (job->options->verbose)
		console_note(
			&job->console,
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
	console_status(&job->console, "running to the call");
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
	if (!result->backend)
		return error;

	struct error *unsaved = save_around(&job->console, result, path,
					    &(struct ending){ finish, &job->rig.session }, &error);

	job_deinit(job);
	return save_present(&job->console, result, path, unsaved, error);
}

struct error *job_lacks_pool(void)
{
	return error_new(STATUS_USAGE,
			 "give --pool, as in --pool colors:0-3/16; \"bbprof pools\" lists more",
			 "there is no pool to move the pages into");
}

enum child_output job_program_output(const struct options *options)
{
	return options->format == FORMAT_TABLE ? CHILD_OUTPUT_PASSED : CHILD_OUTPUT_TO_ERRORS;
}
