#include "commands/regulate/experiments.h"

#include <math.h>
#include <sys/param.h>

#include "commands/regulate/repeated_program.h"
#include "commands/regulate/result_builder.h"
#include "stats/series.h"
#include "stress/stressor_set.h"

/* The length of one run of a stressor, in each experiment. */
#define ACCURACY_NS (200 * NS_PER_MS)
#define OVERHEAD_NS (50 * NS_PER_MS)
#define DEFAULT_OPS (1U << KPROFILER_OP_READ | 1U << KPROFILER_OP_WRITE | 1U << KPROFILER_OP_MODIFY)

/* The settings and samples of one point. With a period of 0, it is unregulated. */
struct condition {
	enum kprofiler_op op;
	double budget_per_s;
	uint64_t period_ns;
	bool interfered; /* stressors run beside the program */
	bool skipped; /* neither sampled further nor reported */
	series times_ns; /* the program's runtimes, or a stressor's times per gigabyte */
	series achieved, bytes; /* rates by the source, and by the stressors' own counts */
};

struct experiment_state {
	const struct regulation_plan *plan;
	struct regulation_result *result;
	struct stressor_set stressors;
	uint64_t end_ns; /* when a running program is killed, or 0 */
	bool cut_short;
	VEC(struct condition) conditions;
};

static void experiment_state_deinit(struct experiment_state *state)
{
	stressor_set_deinit(&state->stressors);
	vec_each(condition, &state->conditions) {
		vec_free(&condition->times_ns);
		vec_free(&condition->achieved);
		vec_free(&condition->bytes);
	}
	vec_free(&state->conditions);
}

static struct error *check_exit(const struct regulation_plan *plan, int exit_status)
{
	TRY(signals_check());
	if (!exit_status)
		return NULL;
	return error_new(STATUS_FAILED, "--show-output shows what it prints",
			 "%s has failed, with status %d", plan->config.child.program, exit_status);
}

static struct error *time_victim(const struct regulation_plan *plan, double *ns)
{
	struct child_spec spec = plan->config.child;
	cpu_set_t cpus;
	int status = 0;

	CPU_ZERO(&cpus);
	CPU_SET(plan->cpus.target, &cpus);
	spec.cpus = &cpus;
	TRY(repeated_program_time(&spec, ns, &status));
	return check_exit(plan, status);
}

static struct error *time_run(struct experiment_state *state, struct regulate_run *run, double *ns)
{
	const struct regulation_plan *plan = state->plan;

	if (plan->config.experiment == REGULATE_EXPERIMENT_ISOLATION) {
		TRY(regulate_run_begin(run));

		struct error *error = time_victim(plan, ns),
			     *regulator_error = regulate_run_finish(run);

		if (error)
			error_free(regulator_error);
		return error ?: regulator_error;
	}
	TRY(regulate_run(run));
	state->cut_short = run->expired;
	if (state->cut_short)
		return NULL;
	*ns = run->spec.stress ? 1e18 / fmax(run->bytes_per_s[0], 1) : (double)run->runtime_ns;
	TRY(check_exit(plan, run->ptrace_throttle.exit_status));
	return regulation_result_check(run);
}

/* Adds a finished run to @condition. The rates are means over the subjects. */
static void record_run(struct condition *condition, const struct regulate_run *run, double ns)
{
	size_t count = regulation_plan_subject_count(run->plan);
	double achieved = 0, bytes = 0;

	vec_push(&condition->times_ns, ns);
	vec_each(entity, &run->regulator.entities)
		achieved += history_rate((struct history_sample){ 0 }, entity->history.last);
	for (size_t i = 0; i < count; i++)
		bytes += run->bytes_per_s[i];
	if (run->spec.budgets)
		vec_push(&condition->achieved, achieved / (double)count);
	if (run->spec.stress)
		vec_push(&condition->bytes, bytes / (double)count);
}

static struct error *measure(struct experiment_state *state, struct condition *condition)
{
	const struct regulation_plan *plan = state->plan;
	enum regulate_experiment experiment = plan->config.experiment;
	struct stress *stress = &state->stressors.stress;
	bool stressed = stress->count &&
			(experiment != REGULATE_EXPERIMENT_ISOLATION || condition->interfered);
	AUTO_FREE double *budgets = xcalloc(plan->cores.count, sizeof(*budgets));
	CLEANUP(regulate_run_deinit) struct regulate_run run = { 0 };
	uint64_t left_ns = state->end_ns ? state->end_ns - MIN(clock_now_ns(), state->end_ns) :
					   REGULATE_RUN_NO_END;
	double ns = 0;

	for (size_t i = 0; i < plan->cores.count; i++)
		budgets[i] = condition->budget_per_s ?: (double)BUDGET_MAX_PER_S;
	if (stressed && (!stress->running || stress->load.op != condition->op))
		TRY(stressor_set_start(&state->stressors, condition->op,
				       KPROFILER_PATTERN_SEQUENTIAL));
	if (!stressed && stress->count)
		stress_stop(stress);
	TRY(regulate_run_init(&run, plan,
			      &(struct regulate_run_spec){
				      .budgets = condition->period_ns ? budgets : NULL,
				      .period_ns = condition->period_ns,
				      .duration_ns = plan->config.child.program ? left_ns :
						     experiment == REGULATE_EXPERIMENT_ACCURACY ?
										  ACCURACY_NS :
										  OVERHEAD_NS,
				      .stress = stressed ? stress : NULL,
				      .then_kill = true }));
	TRY(time_run(state, &run, &ns));
	if (state->cut_short)
		return NULL;
	record_run(condition, &run, ns);
	regulation_result_set_method(&run, state->result);
	return NULL;
}

static enum kprofiler_op stressors_op(const struct regulation_config *config)
{
	return config->stressed ? config->stress.op : KPROFILER_OP_MODIFY;
}

static double round_to_two_digits(double value)
{
	double unit = pow(10, floor(log10(fmax(value, 10))) - 1);

	return fmax(round(value / unit) * unit, 1);
}

/* Adds a condition per --budget, or else per share of @whole in @shares, which ends with 0. */
static void add_budgets(struct experiment_state *state, enum kprofiler_op op, const double *shares,
			double whole)
{
	const struct regulation_plan *plan = state->plan;
	struct condition condition = { op, .period_ns = plan->period_ns,
				       .interfered = plan->config.experiment ==
						     REGULATE_EXPERIMENT_ISOLATION };

	vec_each(budget, &plan->config.budgets) {
		condition.budget_per_s = regulation_plan_rate(plan, budget, 0);
		vec_append(&state->conditions, condition);
	}
	for (; !plan->config.budgets.count && *shares; shares++) {
		condition.budget_per_s = round_to_two_digits(*shares * whole);
		vec_append(&state->conditions, condition);
	}
}

static void plan_accuracy(struct experiment_state *state)
{
	const struct regulation_config *config = &state->plan->config;
	unsigned int ops = config->ops ?: config->stressed ? 1U << config->stress.op : DEFAULT_OPS;

	for (int op = 0; op <= KPROFILER_OP_CHASE; op++) {
		if (ops >> op & 1)
			add_budgets(state, op, (const double[]){ 0.01, 0.03, 0.1, 0.25, 0 },
				    state->plan->full_per_s[0]);
	}
}

static void plan_overhead(struct experiment_state *state)
{
	static const uint64_t default_us[] = { 10, 25, 50, 100, 250, 500, 1000, 2500, 10000 };
	const struct regulation_config *config = &state->plan->config;

	vec_each(period_ns, &config->periods_ns)
		vec_push(&state->conditions, stressors_op(config), .period_ns = *period_ns);
	for (size_t i = 0; !config->periods_ns.count && i < ARRAY_SIZE(default_us); i++) {
		uint64_t period_ns = default_us[i] * NS_PER_US;

		if ((config->policy == POLICY_MEMPOL || period_ns >= MEMGUARD_MIN_PERIOD_NS) &&
		    period_ns <= (config->burst_ns ?: period_ns))
			vec_push(&state->conditions, stressors_op(config), .period_ns = period_ns);
	}
}

/* Adds the budgets. The defaults lie around the program's demand, which an extra run measures. */
static struct error *plan_slowdown(struct experiment_state *state)
{
	double demand = 0;

	if (!state->plan->config.budgets.count) {
		vec_push(&state->conditions, .period_ns = state->plan->period_ns, .skipped = true);
		TRY(measure(state, &state->conditions.at[1]));
		/* Only a signal cuts this run short, since it has no time limit. */
		if (state->cut_short)
			return signals_check();
		demand = state->conditions.at[1].achieved.at[0];
	}
	add_budgets(state, 0, (const double[]){ 0.125, 0.25, 0.5, 0.75, 1, 2, 0 }, demand);
	return NULL;
}

static struct error *plan_points(struct experiment_state *state)
{
	const struct regulation_config *config = &state->plan->config;

	if (config->experiment == REGULATE_EXPERIMENT_ACCURACY) {
		plan_accuracy(state);
		return NULL;
	}
	vec_push(&state->conditions, .op = stressors_op(config));
	if (config->experiment == REGULATE_EXPERIMENT_SLOWDOWN)
		return plan_slowdown(state);
	if (config->experiment == REGULATE_EXPERIMENT_OVERHEAD) {
		plan_overhead(state);
		return NULL;
	}
	add_budgets(state, stressors_op(config), (const double[]){ 0.05, 0.1, 0.25, 0.5, 0.75, 0 },
		    state->plan->full_per_s[0]);
	vec_push(&state->conditions, stressors_op(config), .interfered = true);
	return NULL;
}

/* Samples the conditions round-robin, so that a slow spell of the machine affects all alike. */
static struct error *take_samples(struct experiment_state *state,
				  const struct regulate_experiment_progress *progress)
{
	const struct regulation_config *config = &state->plan->config;
	uint64_t end_ns = clock_now_ns() + (config->time_limit_ns ?: UINT64_MAX / 2);
	size_t samples = config->samples					    ?:
				 config->experiment == REGULATE_EXPERIMENT_OVERHEAD ? 10 :
										      5;
	size_t all = samples * state->conditions.count;

	for (size_t done = 0; done < all && !state->cut_short; done++) {
		struct condition *condition = &state->conditions.at[done % state->conditions.count];

		state->cut_short = done && clock_now_ns() >= end_ns;
		if (state->cut_short)
			break;
		state->end_ns = done && config->time_limit_ns ? end_ns : 0;
		progress->report(progress->context, done, all);

		struct error *error = condition->skipped ? NULL : measure(state, condition);

		/* Skip the default periods that are too short for this machine. */
		condition->skipped |= error && error->cause == CAUSE_TIMEOUT &&
				      config->experiment == REGULATE_EXPERIMENT_OVERHEAD &&
				      !config->periods_ns.count;
		if (condition->skipped)
			error_free(error);
		else
			TRY(error);
	}
	if (state->cut_short)
		warning_add_time_limit(&state->result->head.warnings);
	state->result->head.complete = !state->cut_short;
	return NULL;
}

static struct estimate mean_of(const series *values)
{
	return values->count ? series_mean(values) : (struct estimate){ NAN, NAN, NAN };
}

static void add_point(struct experiment_state *state, const struct condition *condition)
{
	const struct regulation_config *config = &state->plan->config;
	const struct condition *baseline = state->conditions.at;
	struct regulation_point point = {
		.op = condition->bytes.count ? xstrdup(access_op_names[condition->op]) : NULL,
		.budget_per_s = condition->budget_per_s ?: NAN,
		.period_ns = condition->period_ns ? (double)condition->period_ns : NAN,
		.interfered = condition->interfered,
		.achieved_per_s = mean_of(&condition->achieved),
		.bytes_per_s = mean_of(&condition->bytes),
		.runtime_ns =
			mean_of(config->child.program ? &condition->times_ns : &(series){ 0 }),
		.slowdown = { config->experiment == REGULATE_EXPERIMENT_ACCURACY ? NAN : 0, NAN,
			      NAN },
		.samples = (int64_t)condition->times_ns.count,
	};

	if (config->experiment != REGULATE_EXPERIMENT_ACCURACY && condition != baseline)
		point.slowdown =
			series_compare(&condition->times_ns, &baseline->times_ns, 1).change;
	vec_append(&state->result->points, point);
}

struct error *regulate_experiment_run(const struct regulation_plan *plan,
				      const struct regulate_experiment_progress *progress,
				      struct regulation_result *result)
{
	CLEANUP(experiment_state_deinit) struct experiment_state state = { plan, .result = result };

	if (plan->subjects == SUBJECTS_STRESSORS)
		TRY(stressor_set_init(&state.stressors, &plan->cores, plan->config.stress.bytes));
	TRY(repeated_program_check(&plan->config.child));
	TRY(plan_points(&state));

	struct error *error = take_samples(&state, progress);

	result->statistic = xstrdup("mean");
	vec_each(condition, &state.conditions) {
		if (condition->times_ns.count && !condition->skipped)
			add_point(&state, condition);
	}
	return error;
}
