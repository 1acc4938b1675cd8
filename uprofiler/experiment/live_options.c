#include "experiment/live_options.h"

#include "target/whole_run.h"

#define DEFAULT_MAX_PAUSE_NS NS_PER_MS

/* Returns an option that asks for more than live trials can do, or NULL. */
static const char *option_beyond_live(const struct experiment_spec *spec)
{
	if (spec->backend && !spec->backend->policy.choose_actions)
		return "that --backend";
	if (spec->mode == MODE_KEEP)
		return "--mode keep";
	if (spec->target.events || spec->target.phases)
		return spec->target.events ? "--events" : "--phases";
	if (spec->target.call == CALL_LONGEST || spec->target.more_calls)
		return "that --call";
	return NULL;
}

/* Returns an option that only a program which bbprof starts can have, or NULL. */
static const char *option_for_launch(const struct target_spec *target)
{
	if (target->restart && !target->restart->uses_real_calls)
		return "that --restart";
	if (target->call_given)
		return "--call";
	if (target->then_kill)
		return "--then kill";
	if (target->show_output)
		return "--show-output";
	if (target->cpu != CPU_ANY)
		return "--cpu";
	return *target->args ? "arguments for the program" : NULL;
}

static struct error *check_operands(const struct target_spec *target, const struct cli *cli)
{
	if (target->pid && cli->operands.count > 1)
		return error_hint(error_new(STATUS_USAGE, NULL, "unexpected argument \"%s\"",
					    cli->operands.at[1]),
				  "-p takes the place of PROGRAM, so give only the function");
	if (target->function || (!target->pid && cli->operands.count))
		return NULL;
	if (target->pid)
		return error_hint(error_new(STATUS_USAGE, NULL, "\"bbprof %s -p\" needs a FUNCTION",
					    cli->command->name),
				  "\"bbprof functions -p %d\" lists where the time goes",
				  target->pid);
	return error_hint(error_new(STATUS_USAGE, NULL, "\"bbprof %s\" needs more arguments",
				    cli->command->name),
			  "usage: bbprof %s [OPTION...] %s", cli->command->name,
			  cli->command->operands);
}

/* Returns an option that makes sense only for the calls of a function, or NULL. */
static const char *option_for_function(const struct target_spec *target)
{
	if (target->restart && target->restart->uses_real_calls)
		return "--restart live";
	if (target->call_given)
		return "--call";
	return target->then_kill ? "--then kill" : NULL;
}

struct error *live_options_choose_whole_run(struct target_spec *target, const struct cli *cli)
{
	if (target->function)
		return NULL;
	target->program = cli->operands.at[0];
	target->function = WHOLE_RUN;
	target->may_go_live = false;
	if (!option_for_function(target))
		return NULL;
	return error_new(STATUS_USAGE, "name a FUNCTION after the program, or leave that out",
			 "a whole run is one call that ends with the program, so it cannot have %s",
			 option_for_function(target));
}

struct error *live_options_settle(struct experiment_spec *spec, const struct cli *cli,
				  const struct profile *saved)
{
	struct target_spec *target = &spec->target;
	const char *beyond = option_beyond_live(spec);

	TRY(check_operands(target, cli));
	TRY(live_options_choose_whole_run(target, cli));
	if (target->pid && option_for_launch(target))
		return error_new(STATUS_USAGE,
				 "leave that out, or name the PROGRAM to have it started",
				 "-p leaves a process running as it is, so it cannot have %s",
				 option_for_launch(target));
	if (target->pid) {
		target->restart = &restart_live_ops;
		target->max_pause_ns = target->max_pause_ns ?: DEFAULT_MAX_PAUSE_NS;
	} else if (!target->restart && saved && !beyond && !spec->pool &&
		   !is_whole_run(target->function) &&
		   (!spec->backend || spec->backend->evicts_once) &&
		   method_uses_real_calls(&saved->method)) {
		target->restart = &restart_live_ops;
	}
	/* These options are about one particular call, or about each single page. */
	target->may_go_live &= !beyond && !target->restart && !target->call_given &&
			       !spec->samples && !spec->exhaustive;
	if (!beyond || !target->restart || !target->restart->uses_real_calls)
		return NULL;
	return error_new(STATUS_USAGE,
			 "leave that out, or have bbprof start the program without --restart live",
			 "live trials only evict pages before a call, and cannot be made with %s",
			 beyond);
}
