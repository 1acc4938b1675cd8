#include "commands/inject/config.h"

#include <math.h>
#include <sys/param.h>

#define USUAL_BOUND 0.1
#define USUAL_QUANTILE 0.95
#define USUAL_RUNS 100
#define USUAL_PHASE_BYTES (512U << 10)
#define USUAL_WALK_BYTES (64U << 20)
/* A memory phase has no end of its own. */
#define USUAL_STEERING_NS (5 * NS_PER_S)

const char *const control_names[] = { "auto", "voluntary", "regulated", "both", NULL };

static struct error *complete_task(struct brief *brief)
{
	const struct target_spec *target = &brief->target;

	if (target->program && (brief->phase_bytes || brief->walk_bytes || brief->pattern_given))
		return error_usage(
			"--phase, --size and --pattern describe the task without a program",
			"leave them out; --interfere and --interfere-pattern are the injectors'");
	if (target->call != 1 || target->more_calls || target->restart) {
		if (!target->program)
			return error_usage("--call and --restart need a program",
					   "name a program and its function, or leave them out");
		if (brief->steers)
			return error_usage("--steer watches every call of one run",
					   "leave --call and --restart out");
	}
	if (target->program)
		return NULL;
	brief->phase_bytes = roundup(brief->phase_bytes ?: USUAL_PHASE_BYTES, KPROFILER_LINE_BYTES);
	brief->walk_bytes = roundup(brief->walk_bytes ?: USUAL_WALK_BYTES, KPROFILER_LINE_BYTES);
	if (brief->phase_bytes > brief->walk_bytes)
		return error_usage("the phase is larger than the walk that it is a part of",
				   "give a smaller --phase, or a larger --size");
	if (brief->steers && !brief->time_limit_ns)
		brief->time_limit_ns = USUAL_STEERING_NS;
	return NULL;
}

static struct error *complete_control(struct brief *brief)
{
	const struct mandate *regulation = &brief->regulation;
	bool budgeted = brief->best_effort || regulation->periods_ns.count || regulation->source ||
			regulation->model || regulation->regulator_cpu != CPU_ANY;

	vec_each(level, &brief->levels) {
		if (level->accesses && brief->accesses && level->accesses != brief->accesses)
			return error_usage("the injectors are given different numbers of accesses",
					   "use one A in --accesses and in each A:C");
		brief->accesses = level->accesses ?: brief->accesses;
	}
	brief->control = brief->control ?: budgeted ? CONTROL_REGULATED : CONTROL_VOLUNTARY;
	if (brief->best_effort && (brief->stress_given || brief->control != CONTROL_REGULATED))
		return error_usage(
			"a best-effort command takes the injectors' place, and is regulated",
			"leave --interfere, --interfere-pattern and --control out");
	vec_each(level, &brief->levels) {
		if (level->kind == LEVEL_BYTES_PER_S && brief->best_effort &&
		    regulation->source == SOURCE_EVENT)
			return error_usage("the rate is in bytes, and the source counts events",
					   "give --rate as a share, such as 20%");
	}
	if (budgeted && brief->control == CONTROL_VOLUNTARY)
		return error_usage("voluntary throttling has no period, source or regulator",
				   "use --control regulated, or --control both");
	if (brief->accesses && brief->control == CONTROL_REGULATED)
		return error_usage(
			"regulated injectors have no idle instructions",
			"leave --accesses out, and give an intensity as a share of full speed");
	brief->accesses = brief->accesses ?: 1;
	return NULL;
}

static struct error *complete_experiment(struct brief *brief)
{
	bool measures = brief->sweeps || brief->levels.count;

	brief->searches =
		!brief->steers && !brief->levels.count && (brief->bound || !brief->sweeps);
	if (brief->steers && (measures || brief->runs))
		return error_usage(
			"--steer chooses the intensity itself, for as long as the task runs",
			"leave --sweep, --intensity, --rate and --samples out");
	if (brief->sweeps && brief->levels.count)
		return error_usage("--sweep has its own points",
				   "leave --sweep out, to measure yours");
	if (brief->control == CONTROL_BOTH && (brief->searches || brief->steers))
		return error_usage("a bound is searched for, or held, with one control",
				   "--control both goes with --sweep, --intensity or --rate alone");
	brief->bound = brief->bound ?: USUAL_BOUND;
	brief->quantile = brief->quantile ?: USUAL_QUANTILE;
	brief->runs_given = brief->runs;
	brief->runs = brief->runs ?: USUAL_RUNS;
	return NULL;
}

struct error *brief_complete(struct brief *brief)
{
	TRY(complete_task(brief));
	TRY(complete_control(brief));
	if (brief->stress.cores && CPU_COUNT(&brief->cpus) &&
	    brief->stress.cores != (uint64_t)CPU_COUNT(&brief->cpus))
		return error_usage(
			"--interfere and --interfere-cpu name different numbers of cores",
			"leave xCORES out");
	return complete_experiment(brief);
}
