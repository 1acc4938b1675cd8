#include "commands/inject/config.h"

#include <sys/param.h>

#define DEFAULT_BOUND 0.1
#define DEFAULT_QUANTILE 0.95
#define DEFAULT_RUNS 100
#define DEFAULT_PHASE_BYTES (512U << 10)
#define DEFAULT_WALK_BYTES (64U << 20)
/* The default time limit for --steer without a program, since memory phases never run out. */
#define DEFAULT_STEERING_NS (5 * NS_PER_S)

const char *const control_names[] = { "auto", "voluntary", "regulated", "both", NULL };

static struct error *complete_task(struct inject_config *config)
{
	const struct target_spec *target = &config->target;

	if (target->program && (config->phase_bytes || config->walk_bytes || config->pattern_given))
		return error_usage("--phase, --size and --pattern apply only to the built-in task, "
				   "not to a program",
				   "leave them out; for the injectors, use --interfere and "
				   "--interfere-pattern");
	if (target->call != 1 || target->more_calls || target->restart) {
		if (!target->program)
			return error_usage("--call and --restart need a program",
					   "name a program and its function, or leave them out");
		if (config->steers)
			return error_usage("--steer watches every call of one run",
					   "leave --call and --restart out");
	}
	if (target->program)
		return NULL;
	config->phase_bytes =
		roundup(config->phase_bytes ?: DEFAULT_PHASE_BYTES, KPROFILER_LINE_BYTES);
	config->walk_bytes =
		roundup(config->walk_bytes ?: DEFAULT_WALK_BYTES, KPROFILER_LINE_BYTES);
	if (config->phase_bytes > config->walk_bytes)
		return error_usage("the phase is larger than the buffer that it walks through",
				   "give a smaller --phase, or a larger --size");
	if (config->steers && !config->time_limit_ns)
		config->time_limit_ns = DEFAULT_STEERING_NS;
	return NULL;
}

static struct error *complete_control(struct inject_config *config)
{
	const struct regulation_config *regulation = &config->regulation;
	bool budgeted = config->best_effort || regulation->periods_ns.count || regulation->source ||
			regulation->model || regulation->regulator_cpu != CPU_ANY;

	vec_each(level, &config->levels) {
		if (level->accesses && config->accesses && level->accesses != config->accesses)
			return error_usage("the injectors are given different numbers of accesses",
					   "use one A in --accesses and in each A:C");
		config->accesses = level->accesses ?: config->accesses;
	}
	config->control = config->control ?: budgeted ? CONTROL_REGULATED : CONTROL_VOLUNTARY;
	if (config->best_effort && (config->stress_given || config->control != CONTROL_REGULATED))
		return error_usage(
			"a best-effort command takes the injectors' place, and is regulated",
			"leave --interfere, --interfere-pattern and --control out");
	vec_each(level, &config->levels) {
		if (level->kind == LEVEL_BYTES_PER_S && config->best_effort &&
		    regulation->source == SOURCE_EVENT)
			return error_usage("the rate is in bytes, and the source counts events",
					   "give --rate as a share, such as 20%");
	}
	if (budgeted && config->control == CONTROL_VOLUNTARY)
		return error_usage("voluntary throttling has no period, source or regulator",
				   "use --control regulated, or --control both");
	if (config->accesses && config->control == CONTROL_REGULATED)
		return error_usage(
			"regulated injectors have no idle instructions",
			"leave --accesses out, and give an intensity as a share of full speed");
	config->accesses = config->accesses ?: 1;
	return NULL;
}

static struct error *complete_experiment(struct inject_config *config)
{
	bool measures = config->sweeps || config->levels.count;

	config->searches =
		!config->steers && !config->levels.count && (config->bound || !config->sweeps);
	if (config->steers && (measures || config->runs))
		return error_usage(
			"--steer chooses the intensity itself, for as long as the task runs",
			"leave --sweep, --intensity, --rate and --samples out");
	if (config->sweeps && config->levels.count)
		return error_usage("--sweep cannot be combined with --intensity or --rate",
				   "leave --sweep out to measure the points that you listed");
	if (config->control == CONTROL_BOTH && (config->searches || config->steers))
		return error_usage("a search or --steer works only with one control",
				   "--control both goes with --sweep, --intensity or --rate alone");
	config->bound = config->bound ?: DEFAULT_BOUND;
	config->quantile = config->quantile ?: DEFAULT_QUANTILE;
	config->runs_given = config->runs;
	config->runs = config->runs ?: DEFAULT_RUNS;
	return NULL;
}

struct error *inject_config_complete(struct inject_config *config)
{
	TRY(complete_task(config));
	TRY(complete_control(config));
	if (config->stress.cores && CPU_COUNT(&config->cpus) &&
	    config->stress.cores != (uint64_t)CPU_COUNT(&config->cpus))
		return error_usage(
			"--interfere and --interfere-cpu name different numbers of cores",
			"leave xCORES out");
	return complete_experiment(config);
}
