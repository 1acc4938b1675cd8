/* bbprof migrate measures placements and interference, and confirms a plan. */
#include "commands/migrate/plan_search.h"

#include "experiment/input_profile.h"
#include "experiment/profile_match.h"

struct migrate_options {
	struct experiment_options common;
	struct migrate_spec spec;
	bool sweeps[SWEEP_SIZE + 1]; /* which sweep options were given, indexed by enum sweep */
};

static const char *option_interfere(void *member, const char *text)
{
	struct interference_spec *spec = member;

	spec->has_stressors = true;
	return stress_parse(text, &spec->stress) ? NULL : STRESS_HELP;
}

#define OPTIONS struct migrate_options
static const struct cli_option option_table[] = {
	OPTION_GROUP(output_options, common.cli),
	OPTION_GROUP(input_options, common),
	OPTION("pool", "POOL", common.spec.pool, option_pool,
	       "auto to try all that this machine offers, or one of" POOL_SYNTAX),
	OPTION_GROUP(top_page_options, common),
	OPTION("budget", "SIZE", spec.budget_bytes, option_size,
	       "the most memory to put in huge pages (a quarter of what is free)"),
	OPTION("neighbor", "COMMAND", spec.interference.neighbor, option_text,
	       "run this shell command once, as interference on the other cores"),
	FLAG("share-core", spec.interference.shares_core,
	     "run the interference on the target's core, between its calls"),
	OPTION("interfere", "OP:SIZE[xCORES]", spec.interference, option_interfere,
	       "stress other cores (all) with an operation of membench, as in write:420Kx3"),
	OPTION("interfere-pool", "POOL", spec.interfere_pool, option_pool,
	       "move the stressors' pages there (out of the pool's colors)"),
	FLAG("sweep", sweeps[SWEEP_PAGES], "try increasing numbers of pages, up to --top (all)"),
	FLAG("sweep-colors", sweeps[SWEEP_COLORS],
	     "try increasing numbers of the pool's colors, for --top pages (all)"),
	FLAG("sweep-size", sweeps[SWEEP_SIZE],
	     "try increasing sizes of the stressors, up to SIZE (twice the cache)"),
	OPTION_GROUP(live_options, common),
	OPTION_GROUP(experiment_options, common),
	{ 0 },
};

static struct error *choose_sweep(struct migrate_options *options)
{
	for (enum sweep sweep = SWEEP_PAGES; sweep <= SWEEP_SIZE; sweep++) {
		if (options->sweeps[sweep] && options->spec.sweep)
			return error_usage(
				"only one sweep can be made at a time",
				"choose one of --sweep, --sweep-colors and --sweep-size");
		if (options->sweeps[sweep])
			options->spec.sweep = sweep;
	}
	return NULL;
}

/* Returns whether an option asks for pages by their rank, and not for a search by object. */
static bool names_pages(const struct migrate_options *options)
{
	const struct experiment_options *common = &options->common;

	return common->top || common->spec.rest || options->spec.sweep ||
	       options->spec.interfere_pool;
}

static struct error *check_options(const struct migrate_options *options)
{
	const struct migrate_spec *spec = &options->spec;
	const struct interference_spec *interference = &spec->interference;
	const struct experiment_spec *experiment = &options->common.spec;
	const char *example = "add one, as in --interfere write:420K";

	if (!interference->has_stressors && spec->interfere_pool)
		return error_usage("--interfere-pool has no stressors to move", example);
	if (!interference->has_stressors && spec->sweep == SWEEP_SIZE)
		return error_usage("--sweep-size has no stressors to vary",
				   "add --interfere write");
	if (interference->has_stressors && !interference->stress.bytes && spec->sweep != SWEEP_SIZE)
		return error_usage(
			"--interfere lacks a size",
			"give one, as in write:420K, or let --sweep-size find the worst");
	if (interference->shares_core && !interference_is_wanted(interference))
		return error_usage("--share-core has nothing to run on the target's core",
				   "add --neighbor COMMAND, or --interfere write:4M");
	if (interference->shares_core && interference->stress.cores > 1)
		return error_usage("only one stressor can share the target's core",
				   "leave the number of cores out of --interfere");
	if (spec->is_automatic && names_pages(options))
		return error_usage("--pool auto chooses the pages and the pools itself",
				   "name a pool to use --top, --rest, --interfere-pool or a sweep");
	if (experiment->pool || spec->is_automatic)
		return NULL;
	if (!interference_is_wanted(interference))
		return error_hint(options_lack_pool(), "give --pool auto to try every pool, or "
						       "--neighbor to measure interference");
	if (experiment->rest || options->common.top || spec->sweep == SWEEP_COLORS ||
	    (spec->sweep == SWEEP_PAGES && !spec->interfere_pool))
		return options_lack_pool();
	return NULL;
}

static struct error *check_live_options(const struct migrate_options *options, bool searches)
{
	const struct experiment_spec *spec = &options->common.spec;
	const struct target_spec *target = &spec->target;

	if (!target->pid && !(target->restart && target->restart->uses_real_calls))
		return NULL;
	if (options->spec.interference.shares_core)
		return error_usage(
			"--share-core cannot come between the calls of a process that runs on",
			"leave it out, or have bbprof start the program without --restart live");
	if ((spec->pool || searches) && !(searches && target->pid))
		return error_usage("live trials cannot move pages",
				   target->pid ? "give --pool huge without --top, or name the "
						 "PROGRAM to have it started" :
						 "leave --restart out");
	return NULL;
}

static struct error *choose_top_pages(struct migration *migration, const struct input *input,
				      const struct migrate_options *options)
{
	bool all = options->spec.sweep == SWEEP_PAGES || options->spec.sweep == SWEEP_COLORS;

	return top_pages_init(&migration->top_pages, &input->profile, input->name,
			      options->common.spec.regions,
			      options->common.top ?:
				      all	  ? TOP_ALL :
						    TOP_SIGNIFICANT);
}

/*
 * Runs the program to the call, and chooses the top pages. A saved profile is checked first, so
 * that a bad request fails before the program runs.
 */
static struct error *start(struct migration *migration, struct input *input,
			   struct experiment_command *command,
			   const struct migrate_options *options)
{
	if (!command->experiment.pool)
		return experiment_command_start(command);
	if (!input->saved) {
		TRY(input_start(input, command));
		return choose_top_pages(migration, input, options);
	}
	TRY(match_build(&command->experiment.session.target, &input->profile, input->name));
	TRY(choose_top_pages(migration, input, options));
	return input_start(input, command);
}

/* Prepares a search. Huge pages alone need no footprint, so the program is not run for them yet. */
static struct error *start_search(struct input *input, struct experiment_command *command,
				  const struct migrate_options *options)
{
	if (!options->spec.is_automatic && !options->common.spec.target.pid)
		return NULL;
	return input->saved ? input_start(input, command) : experiment_command_start(command);
}

static struct error *run_migrate(void *parsed)
{
	struct migrate_options *options = parsed;
	struct experiment_options *common = &options->common;
	CLEANUP(input_deinit) struct input input = EMPTY_INPUT;
	CLEANUP(result_deinit) struct migrate_result result = { .head.kind = &migrate_kind };
	CLEANUP(experiment_command_deinit) struct experiment_command command = { 0 };
	CLEANUP(migrate_deinit) struct migration migration = { 0 };
	const char *path = common->cli.output ?: "bbprof-migrate.json";

	options->spec.is_automatic = strcasecmp(common->spec.pool ?: "", "auto") == 0;
	if (options->spec.is_automatic)
		common->spec.pool = NULL;
	TRY(choose_sweep(options));
	TRY(check_options(options));

	bool searches = options->spec.is_automatic ||
			(common->spec.pool && pool_is_placed_by_object(common->spec.pool) &&
			 !names_pages(options));

	TRY(check_live_options(options, searches));
	if (options->spec.budget_bytes && !searches)
		return error_usage("--budget limits the objects that get huge pages",
				   "use it with --pool huge or --pool auto, and without --top");
	if (searches && common->spec.regions != REGIONS_ALL)
		return error_usage("a search for a plan tries the objects of all regions",
				   "leave --regions out, or name a pool and give --top");
	if ((common->spec.pool && !searches) || common->input)
		TRY(input_load(&input, common, path));
	common->spec.target.names_allocations |=
		options->spec.is_automatic || migrate_finds_objects(&options->spec, &common->spec);
	/* Another back end is needed only if the profile has to be measured first. */
	if (input.saved || !common->spec.pool || searches)
		common->spec.backend = &move_ops;
	TRY(experiment_command_init(&command, common, input.saved ? &input.profile : NULL));
	TRY(experiment_command_check_output(&command, path));
	TRY(migrate_init(&migration, &command.experiment, &options->spec));
	TRY(searches ? start_search(&input, &command, options) :
		       start(&migration, &input, &command, options));

	struct error *error =
		searches ?
			plan_search_run(&migration, input.saved ? &input.profile : NULL, &result) :
			migrate_measure(&migration, &result);

	migrate_deinit(&migration);
	return experiment_command_conclude(&command, &result.head, &result.method, path, error);
}

const struct command migrate_command = {
	.name = "migrate",
	.operands = "PROGRAM [FUNCTION] [-- ARG...] | -p PID FUNCTION",
	.summary = "find a placement that makes a function faster, or measure interference",
	.example = "./app work --pool auto",
	.arguments = ARGUMENTS_FOR_PROGRAM,
	COMMAND_OPTIONS(option_table, .common.spec = EXPERIMENT_SPEC_DEFAULTS),
	.result = &migrate_kind,
	.describe = migrate_describe,
	.max_operands = 2,
	.run = run_migrate,
};
