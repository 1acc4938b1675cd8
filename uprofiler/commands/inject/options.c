#include "commands/inject/options.h"

#include "bbprof/throttle.h"
#include "experiment/options.h"
#include "regulator/options.h"

#define MAX_BOUND 10
#define MAX_LEVELS 1000

static bool parse_intensity(const char *text, struct level *level)
{
	struct bbprof_throttle throttle;

	if (bbprof_throttle_parse(text, &throttle)) {
		level->accesses = (uint32_t)throttle.accesses;
		level->value =
			(double)throttle.accesses / (double)(throttle.accesses + throttle.idles);
	} else if (!parse_percent(text, &level->value) && !parse_real(text, &level->value)) {
		return false;
	}
	return level->value >= MIN_INTENSITY && level->value <= 1;
}

static bool parse_target(const char *text, struct level *level)
{
	level->kind = text_ends_with(text, "%") ? LEVEL_SHARE : LEVEL_BYTES_PER_S;
	if (level->kind == LEVEL_SHARE)
		return parse_percent(text, &level->value) && level->value > 0 && level->value <= 1;
	return strcasestr(text, "B/s") && parse_rate(text, &level->value);
}

static bool add_levels(struct inject_config *config, const char *text,
		       bool (*parse)(const char *, struct level *))
{
	bool valid = true;

	for (char *word; (word = parse_next_name(&text)); free(word)) {
		struct level level = { .kind = LEVEL_INTENSITY };

		valid &= parse(word, &level);
		vec_append(&config->levels, level);
	}
	return valid && config->levels.count <= MAX_LEVELS;
}

/* Parses a percentage. Without a "%", a number below 1 is refused: 0.1 could mean 10% or 0.1%. */
static bool parse_bound(const char *text, double *bound)
{
	if (parse_real(text, bound))
		*bound = *bound >= 1 ? *bound / 100 : 0;
	else if (!parse_percent(text, bound))
		return false;
	return *bound > 0 && *bound <= MAX_BOUND;
}

/* Parses "95%", "95" or "0.95". A quantile is at least 0.5, so these are not ambiguous. */
static bool parse_quantile(const char *text, double *quantile)
{
	if (!parse_real(text, quantile))
		return parse_percent(text, quantile);
	*quantile /= *quantile > 1 ? 100 : 1;
	return true;
}

static const char *option_bound(void *member, const char *text)
{
	return parse_bound(text, member) ? NULL :
					   "a percentage above 0% and up to 1000%, such as 10%";
}

static const char *option_quantile(void *member, const char *text)
{
	double *quantile = member;

	return parse_quantile(text, quantile) && *quantile >= 0.5 && *quantile <= 0.9999 ?
		       NULL :
		       "a percentage from 50% to 99.99%";
}

static const char *option_intensities(void *member, const char *text)
{
	return add_levels(member, text, parse_intensity) ?
		       NULL :
		       "up to 1000 intensities from 0.00001 to 1, as in 0.01, 1% or 1:99 (A:C)";
}

static const char *option_rates(void *member, const char *text)
{
	return add_levels(member, text, parse_target) ?
		       NULL :
		       "up to 1000 bandwidths such as 500MB/s, or shares of full speed up to 100%";
}

static const char *parse_order(const char *text, bool *random)
{
	static const char *const orders[] = { "sequential", "random", NULL };

	return CHOOSE(*random, text, orders) ? NULL : "sequential|random";
}

static const char *option_pattern(void *member, const char *text)
{
	struct inject_config *config = member;

	config->pattern_given = true;
	return parse_order(text, &config->random);
}

static const char *option_interfere(void *member, const char *text)
{
	struct inject_config *config = member;

	config->stress_given = true;
	return stress_parse(text, &config->stress) ? NULL : STRESS_HELP;
}

static const char *option_interfere_pattern(void *member, const char *text)
{
	struct inject_config *config = member;

	config->stress_given = true;
	return parse_order(text, &config->stress_random);
}

static const char *option_interfere_cpus(void *member, const char *text)
{
	static const char *const clusters[] = { "all", "within", "across", NULL };
	struct inject_config *config = member;

	CPU_ZERO(&config->cpus);
	return CHOOSE(config->clusters, text, clusters) || cpus_parse(text, &config->cpus) ?
		       NULL :
		       "within, across, or " CPUS_HELP;
}

static const char *option_accesses(void *member, const char *text)
{
	return parse_integer(text, 1, BBPROF_MOST_ACCESSES, member) ? NULL :
								      "a number from 1 to 1024";
}

static const char *option_command(void *member, const char *text)
{
	return option_text(member, text) ? "a shell command" : NULL;
}

#define OPTIONS struct inject_options
const struct cli_option inject_options[] = {
	OPTION_GROUP(output_options, cli),
	OPTION("max-slowdown", "PERCENT", config.bound, option_bound,
	       "search for the highest intensity that keeps this bound (10%)"),
	FLAG("sweep", config.sweeps, "measure injection rates from 0.5% to 100%"),
	OPTION("intensity", "LIST", config, option_intensities,
	       "measure these intensities, as in 0.01, 1% or 1:99 (A:C)", .lists_quantities = true),
	OPTION("rate", "LIST", config, option_rates,
	       "measure these injection rates, as in 500MB/s or 20%", .lists_quantities = true),
	FLAG("steer", config.steers,
	     "time each call of one run, and adjust the intensity to hold the bound"),
	OPTION("quantile", "PERCENT", config.quantile, option_quantile,
	       "the share of the runs that must keep the bound (95%)"),
	OPTION("samples", "N", config.runs, option_samples,
	       "runs for each point (100, and more if they are quick)", .letter = 'n'),
	OPTION("cpu", "N|LIST", config.target, option_target_cpus,
	       "the task's core; with a list, its threads use them all"),
	OPTION("phase", "SIZE", config.phase_bytes, option_size,
	       "without a program, the task is a memory phase of this size (512K)"),
	OPTION("size", "SIZE", config.walk_bytes, option_size,
	       "the buffer that the memory phases walk through (64M)"),
	OPTION("pattern", "sequential|random", config, option_pattern,
	       "the order in which the memory phases access the buffer"),
	OPTION("call", "N|N-M|longest", config.target, option_calls,
	       "which call of FUNCTION is the task (1)"),
	OPTION("restart", RESTART_CHOICES, config.target.restart, option_restart,
	       "how each run returns to FUNCTION's entry; exec repeats the program's effects"),
	OPTION("then", "finish|kill", config.target.then_kill, option_then,
	       "let the program end afterwards, or kill it"),
	OPTION("interfere", "OP[:SIZE][xCORES]", config, option_interfere,
	       "what the injectors do, with an operation of membench (read)"),
	OPTION("interfere-pattern", "sequential|random", config, option_interfere_pattern,
	       "the order of the injectors' accesses"),
	OPTION("interfere-cpu", "LIST|within|across", config, option_interfere_cpus,
	       "the injectors' cores, or those inside or outside the task's cluster (all others)"),
	CHOICE("control", "voluntary|regulated|both", config.control, control_names,
	       "throttle by idle instructions, by a budget per period, or compare both"),
	OPTION("accesses", "A", config.accesses, option_accesses,
	       "cache lines accessed between two runs of idle instructions (1)"),
	OPTION("period", "TIME", config.regulation, option_periods,
	       "how often the budget is refilled (250us)", .lists_quantities = true),
	OPTION("source", "pmu|roi|event:NAME", config.regulation, option_source,
	       "what is counted against the budget"),
	OPTION("model", "NAME|FORMULA", config.regulation.model, option_text,
	       "events to count as traffic with --source pmu (by processor)"),
	OPTION("regulator-cpu", "N", config.regulation.regulator_cpu, option_cpu,
	       "the core on which the regulator polls"),
	OPTION("best-effort", "COMMAND", config.best_effort, option_command,
	       "regulate this shell command in place of injectors"),
	OPTION("background", "COMMAND", config.background, option_command,
	       "run this shell command throughout, to stand in for an accelerator's traffic"),
	FLAG("show-output", config.target.show_output,
	     "show the output of the program and the commands"),
	OPTION("seed", "N", cli.seed, option_seed, "seed for the order of the runs (random)"),
	OPTION("timeout", "TIME", config.target, option_timeout,
	       "limit for one run, or for one period under --steer (60s)"),
	OPTION("time-limit", "TIME", config.time_limit_ns, option_time,
	       "stop after this long, and save what there is"),
	OPTION_GROUP(result_options, cli),
	{ 0 },
};
