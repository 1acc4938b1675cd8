#include "commands/run/run_plan.h"

#include "commands/run/place_and_run.h"
#include "experiment/profile_match.h"
#include "plan/huge_promoter.h"
#include "plan/object_mover.h"
#include "target/call_timing.h"

#define OBJECT_MISSED_HINT                                                                         \
	"bbprof watches up to the end of the call, and not past a fork or an exec; make the plan " \
	"with an input like this one"

struct planned_run {
	struct cli *cli;
	struct plan_file file;
	struct target target;
	struct trial trial;
	struct huge_promoter promoter;
	struct object_mover mover;
};

static void planned_run_deinit(struct planned_run *planned)
{
	huge_promoter_deinit(&planned->promoter);
	trial_deinit(&planned->trial);
	object_mover_deinit(&planned->mover);
	pool_close(&planned->mover.pool);
	pool_close(&planned->mover.rest);
	target_deinit(&planned->target);
	result_deinit(&planned->file);
}

static struct error *watch_for_objects(struct huge_promoter *promoter)
{
	TRY(huge_promoter_add_variables(promoter));
	promoter->detaches = true;
	if (!huge_promoter_is_done(promoter))
		TRY(calls_reach(promoter->run, NULL));
	promoter->run->tracee.deadline_ns = clock_now_ns() + FOLLOW_TIMEOUT_NS;
	return huge_promoter_is_done(promoter) ? NULL : calls_make(promoter->run, NULL);
}

static struct error *promote_objects(struct planned_run *planned)
{
	const struct plan *plan = &planned->file.plan;
	struct huge_promoter *promoter = &planned->promoter;
	struct error *error = watch_for_objects(promoter);

	if (error && error->cause != CAUSE_DETACH && error->cause != CAUSE_TIMEOUT &&
	    error->cause != CAUSE_EXITED)
		return error;
	error_free(error);
	console_note(&planned->cli->console, "asked for huge pages for %s",
		     text_size((double)promoter->promoted_bytes).text);
	for (size_t i = 0; i < plan->objects.count; i++) {
		AUTO_FREE char *message = xasprintf("%s got no huge pages, since no large block of "
						    "it was mapped while bbprof watched",
						    plan->objects.at[i].name);

		if (!promoter->seen[i])
			console_print_warning(message, OBJECT_MISSED_HINT);
	}
	if (promoter->refused_bytes) {
		AUTO_FREE char *message =
			xasprintf("a block of %s got no huge pages, since the plan's budget is %s",
				  text_size((double)promoter->refused_bytes).text,
				  text_size((double)plan->budget_bytes).text);

		console_print_warning(message, "make the plan with a larger --budget");
	}
	return NULL;
}

static struct error *move_objects(struct planned_run *planned)
{
	const struct plan *plan = &planned->file.plan;
	struct object_mover *mover = &planned->mover;

	*mover = (struct object_mover){ plan, .method = &planned->file.method };
	cpus_pin(0, sched_getcpu());
	TRY(pool_open(plan->pool, &mover->pool));
	if (plan->rest)
		TRY(pool_open(plan->rest, &mover->rest));
	TRY(object_mover_place(mover, &planned->trial));
	if (!mover->found)
		return error_new(STATUS_FAILED, "make the plan with an input like this one",
				 "none of its objects exists at the call");
	console_note(&planned->cli->console, "placed %zu of %s in %s", mover->placed,
		     text_count(mover->found, "page").text, plan->pool);
	return NULL;
}

/* Replaces bbprof with the program, which runs as it would alone. */
static struct error *run_as_it_is(const struct target_spec *spec)
{
	CLEANUP(program_deinit) struct program program = { 0 };
	struct scheduling scheduling = { .cpus.threads = spec->thread_cpus };

	TRY(program_init(&program, spec->program, spec->args, spec->startup));
	TRY(scheduling_init_passthrough(&scheduling, spec->cpu));
	return spawn_replace_self(&program);
}

struct error *run_plan(struct experiment_options *options, const char *path)
{
	CLEANUP(planned_run_deinit) struct planned_run planned = { .cli = &options->cli };
	const struct plan_file *file = &planned.file;
	struct target_spec spec = options->spec.target;
	struct run *run = &planned.trial.run;

	TRY(plan_file_load(&planned.file, path));
	target_spec_complete(&spec, &options->cli);
	spec.program = options->cli.operands.at[0];
	if (!file->plan.pool) {
		AUTO_FREE char *reason = text_printable(file->summary);

		console_note(&options->cli.console,
			     "%s has no plan, so the program runs as it is. %s", path, reason);
		return run_as_it_is(&spec);
	}
	spec.function = file->head.target.function;
	placed_run_complete_spec(&spec, &file->method, LAYOUT_NATURAL);
	TRY(plan_file_check_machine(file, path));
	TRY(target_init(&planned.target, &spec));
	TRY(match_result_build(&planned.target, &file->head, &file->method, path));
	if (file->plan.huge_page_bytes) {
		planned.promoter = (struct huge_promoter){ run, .plan = &file->plan };
		huge_promoter_init(&planned.promoter, &planned.target);
	}

	struct error *error = start_run(run, &planned.target, RUN_PLAIN, OUTPUT_SHOW, spec.call) ?:
				      match_libraries(run, &file->head, &file->method, path);

	if (!error)
		error = placed_run_excuse(run,
					  file->plan.huge_page_bytes ? promote_objects(&planned) :
								       move_objects(&planned),
					  "the plan was not applied in full");
	return placed_run_end(run, error);
}
