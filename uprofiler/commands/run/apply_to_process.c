#include "commands/run/apply_to_process.h"

#include "experiment/profile_match.h"
#include "plan/live_promoter.h"
#include "target/whole_run.h"

struct application {
	struct plan_file file;
	struct target target;
	struct run run;
	struct live live;
	struct live_pacer pacer;
	struct live_promoter promoter;
};

static void application_deinit(struct application *application)
{
	live_promoter_deinit(&application->promoter);
	live_deinit(&application->live);
	run_deinit(&application->run);
	target_deinit(&application->target);
	result_deinit(&application->file);
}

/* Warns of each object of the plan that the process lacks. Fails if it has none of them. */
static struct error *check_objects(const struct application *application)
{
	const struct live_promoter *promoter = &application->promoter;
	const plan_object_list *objects = &application->file.plan.objects;
	const char *hint = "in a running process, blocks are known only by their size; make the "
			   "plan with \"bbprof migrate -p\"";
	size_t found = 0;

	vec_each(object, objects)
		found += live_promoter_has(promoter, object);
	if (!found && !promoter->has_huge_pages)
		return error_new(STATUS_FAILED, hint, "process %d has none of the plan's objects",
				 application->target.spec.pid);
	vec_each(object, objects) {
		AUTO_FREE char *message =
			xasprintf("%s was not found, or gets huge pages already", object->name);

		if (!live_promoter_has(promoter, object))
			console_print_warning(message, hint);
	}
	return NULL;
}

struct error *apply_to_process(struct experiment_options *options, const char *path)
{
	CLEANUP(application_deinit) struct application application = { 0 };
	const struct plan_file *file = &application.file;
	struct target_spec spec = options->spec.target;
	struct console *console = &options->cli.console;
	uint64_t bytes = 0;

	TRY(plan_file_load(&application.file, path));
	if (!file->plan.pool) {
		AUTO_FREE char *reason = text_printable(file->summary);

		console_note(console, "%s has no plan, so the process stays as it is. %s", path,
			     reason);
		return NULL;
	}
	if (!file->plan.huge_page_bytes)
		return error_new(STATUS_USAGE, "start the program with \"bbprof run --plan\"",
				 "%s moves pages into %s, and a running process can be given only "
				 "huge pages",
				 path, file->plan.pool);
	if (is_whole_run(file->head.target.function))
		return error_new(STATUS_USAGE, "start the program with \"bbprof run --plan\"",
				 "%s is for a whole run, which this process has already begun",
				 path);
	target_spec_complete(&spec, &options->cli);
	spec.function = file->head.target.function;
	TRY(plan_file_check_machine(file, path));
	TRY(target_init(&application.target, &spec));
	TRY(live_open_process(&application.run, &application.target));
	TRY(match_libraries(&application.run, &file->head, &file->method, path));
	TRY(live_attach(&application.live, &application.run));
	application.pacer.live = &application.live;
	TRY(live_promoter_init(&application.promoter, &application.pacer,
			       file->plan.huge_page_bytes));
	TRY(check_objects(&application));
	TRY(live_promoter_keep(&application.promoter, &file->plan, &bytes));
	console_note(console, "put %s of process %d into huge pages; the longest pause was %s",
		     text_size((double)bytes).text, spec.pid,
		     text_duration(application.live.longest_pause_ns).text);
	return NULL;
}
