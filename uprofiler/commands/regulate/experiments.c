#include "commands/regulate/experiments.h"

#include <math.h>
#include <sys/param.h>

#include "commands/regulate/repeated_program.h"
#include "commands/regulate/result_builder.h"
#include "stats/series.h"
#include "stress/stressor_set.h"

#define ACCURACY_NS (200 * NS_PER_MS)
#define OVERHEAD_NS (50 * NS_PER_MS)
#define DEFAULT_OPS (1U << KPROFILER_OP_READ | 1U << KPROFILER_OP_WRITE | 1U << KPROFILER_OP_MODIFY)

/* Without a period it runs free. */
struct condition {
	enum kprofiler_op op;
	double budget_per_s;
	uint64_t period_ns;
	bool interfered, impossible;
	series times_ns; /* of the program, or of a stressor's gigabyte */
	series achieved, bytes;
};

struct lab {
	const struct regulation_plan *plan;
	struct regulation_result *result;
	struct stressor_set stressors;
	uint64_t end_ns; /* at which a program is cut short, or 0 */
	bool cut_short;
	VEC(struct condition) conditions;
};

static void lab_deinit(struct lab *lab)
{
	stressor_set_deinit(&lab->stressors);
	vec_each(condition, &lab->conditions) {
		vec_free(&condition->times_ns);
		vec_free(&condition->achieved);
		vec_free(&condition->bytes);
	}
	vec_free(&lab->conditions);
}

static struct error *check_end(const struct regulation_plan *plan, int exit_status)
{
	TRY(signals_check());
	if (!exit_status)
		return NULL;
	return error_new(STATUS_FAILED, "--show-output lets its messages through",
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
	TRY(repetition_time(&spec, ns, &status));
	return check_end(plan, status);
}

static struct error *run_round(struct lab *lab, struct regulate_run *round, double *ns)
{
	const struct regulation_plan *plan = lab->plan;

	if (plan->config.experiment == REGULATE_EXPERIMENT_ISOLATION) {
		TRY(regulate_run_begin(round));

		struct error *error = time_victim(plan, ns), *late = regulate_run_finish(round);

		if (error)
			error_free(late);
		return error ?: late;
	}
	TRY(regulate_run(round));
	lab->cut_short = round->expired;
	if (lab->cut_short)
		return NULL;
	*ns = round->spec.stress ? 1e18 / fmax(round->bytes_per_s[0], 1) :
				   (double)round->runtime_ns;
	TRY(check_end(plan, round->ptrace_throttle.exit_status));
	return regulation_result_check(round);
}

/* Rates are those of one subject, on average. */
static void record(struct condition *condition, const struct regulate_run *round, double ns)
{
	size_t count = regulation_plan_subject_count(round->plan);
	double achieved = 0, bytes = 0;

	vec_push(&condition->times_ns, ns);
	vec_each(entity, &round->regulator.entities)
		achieved += history_rate((struct history_mark){ 0 }, entity->history.last);
	for (size_t i = 0; i < count; i++)
		bytes += round->bytes_per_s[i];
	if (round->spec.budgets)
		vec_push(&condition->achieved, achieved / (double)count);
	if (round->spec.stress)
		vec_push(&condition->bytes, bytes / (double)count);
}

static struct error *measure(struct lab *lab, struct condition *condition)
{
	const struct regulation_plan *plan = lab->plan;
	enum regulate_experiment experiment = plan->config.experiment;
	struct stress *stress = &lab->stressors.stress;
	bool stressed = stress->count &&
			(experiment != REGULATE_EXPERIMENT_ISOLATION || condition->interfered);
	AUTO_FREE double *budgets = xcalloc(plan->cores.count, sizeof(*budgets));
	CLEANUP(regulate_run_deinit) struct regulate_run round = { 0 };
	uint64_t left_ns =
		lab->end_ns ? lab->end_ns - MIN(clock_now_ns(), lab->end_ns) : ROUND_NO_END;
	double ns = 0;

	for (size_t i = 0; i < plan->cores.count; i++)
		budgets[i] = condition->budget_per_s ?: (double)BUDGET_MAX_PER_S;
	if (stressed && (!stress->wanted || stress->load.op != condition->op))
		TRY(stressor_set_start(&lab->stressors, condition->op,
				       KPROFILER_PATTERN_SEQUENTIAL));
	if (!stressed && stress->count)
		stress_stop(stress);
	TRY(regulate_run_init(&round, plan,
			      &(struct regulate_run_spec){
				      .budgets = condition->period_ns ? budgets : NULL,
				      .period_ns = condition->period_ns,
				      .duration_ns = plan->config.child.program ? left_ns :
						     experiment == REGULATE_EXPERIMENT_ACCURACY ?
										  ACCURACY_NS :
										  OVERHEAD_NS,
				      .stress = stressed ? stress : NULL,
				      .then_kill = true }));
	TRY(run_round(lab, &round, &ns));
	if (lab->cut_short)
		return NULL;
	record(condition, &round, ns);
	regulation_result_set_method(&round, lab->result);
	return NULL;
}

static enum kprofiler_op stressors_op(const struct regulation_config *config)
{
	return config->stressed ? config->stress.op : KPROFILER_OP_MODIFY;
}

static double two_digits(double value)
{
	double unit = pow(10, floor(log10(fmax(value, 10))) - 1);

	return fmax(round(value / unit) * unit, 1);
}

/* The budgets that were given, or else these @shares of @whole, which end with 0. */
static void add_budgets(struct lab *lab, enum kprofiler_op op, const double *shares, double whole)
{
	const struct regulation_plan *plan = lab->plan;
	struct condition condition = { op, .period_ns = plan->period_ns,
				       .interfered = plan->config.experiment ==
						     REGULATE_EXPERIMENT_ISOLATION };

	vec_each(budget, &plan->config.budgets) {
		condition.budget_per_s = regulation_plan_rate(plan, budget, 0);
		vec_append(&lab->conditions, condition);
	}
	for (; !plan->config.budgets.count && *shares; shares++) {
		condition.budget_per_s = two_digits(*shares * whole);
		vec_append(&lab->conditions, condition);
	}
}

static void plan_accuracy(struct lab *lab)
{
	const struct regulation_config *config = &lab->plan->config;
	unsigned int ops = config->ops ?: config->stressed ? 1U << config->stress.op : DEFAULT_OPS;

	for (int op = 0; op <= KPROFILER_OP_CHASE; op++) {
		if (ops >> op & 1)
			add_budgets(lab, op, (const double[]){ 0.01, 0.03, 0.1, 0.25, 0 },
				    lab->plan->full_per_s[0]);
	}
}

static void plan_overhead(struct lab *lab)
{
	static const uint64_t default_us[] = { 10, 25, 50, 100, 250, 500, 1000, 2500, 10000 };
	const struct regulation_config *config = &lab->plan->config;

	vec_each(period_ns, &config->periods_ns)
		vec_push(&lab->conditions, stressors_op(config), .period_ns = *period_ns);
	for (size_t i = 0; !config->periods_ns.count && i < ARRAY_SIZE(default_us); i++) {
		uint64_t period_ns = default_us[i] * NS_PER_US;

		if ((config->policy == POLICY_MEMPOL || period_ns >= MEMGUARD_MIN_PERIOD_NS) &&
		    period_ns <= (config->burst_ns ?: period_ns))
			vec_push(&lab->conditions, stressors_op(config), .period_ns = period_ns);
	}
}

/* The usual budgets lie around what the program asks for. */
static struct error *plan_slowdown(struct lab *lab)
{
	double demand = 0;

	if (!lab->plan->config.budgets.count) {
		vec_push(&lab->conditions, .period_ns = lab->plan->period_ns, .impossible = true);
		TRY(measure(lab, &lab->conditions.at[1]));
		demand = lab->conditions.at[1].achieved.at[0];
	}
	add_budgets(lab, 0, (const double[]){ 0.125, 0.25, 0.5, 0.75, 1, 2, 0 }, demand);
	return NULL;
}

static struct error *plan_points(struct lab *lab)
{
	const struct regulation_config *config = &lab->plan->config;

	if (config->experiment == REGULATE_EXPERIMENT_ACCURACY) {
		plan_accuracy(lab);
		return NULL;
	}
	vec_push(&lab->conditions, .op = stressors_op(config));
	if (config->experiment == REGULATE_EXPERIMENT_SLOWDOWN)
		return plan_slowdown(lab);
	if (config->experiment == REGULATE_EXPERIMENT_OVERHEAD) {
		plan_overhead(lab);
		return NULL;
	}
	add_budgets(lab, stressors_op(config), (const double[]){ 0.05, 0.1, 0.25, 0.5, 0.75, 0 },
		    lab->plan->full_per_s[0]);
	vec_push(&lab->conditions, stressors_op(config), .interfered = true);
	return NULL;
}

/* The conditions take turns, so that a slow spell of the machine falls on all of them. */
static struct error *sample(struct lab *lab, const struct regulate_experiment_progress *progress)
{
	const struct regulation_config *config = &lab->plan->config;
	uint64_t end_ns = clock_now_ns() + (config->time_limit_ns ?: UINT64_MAX / 2);
	size_t samples = config->samples					    ?:
				 config->experiment == REGULATE_EXPERIMENT_OVERHEAD ? 10 :
										      5;
	size_t all = samples * lab->conditions.count;

	for (size_t done = 0; done < all && !lab->cut_short; done++) {
		struct condition *condition = &lab->conditions.at[done % lab->conditions.count];

		lab->cut_short = done && clock_now_ns() >= end_ns;
		if (lab->cut_short)
			break;
		lab->end_ns = done && config->time_limit_ns ? end_ns : 0;
		progress->announce(progress->context, done, all);

		struct error *error = condition->impossible ? NULL : measure(lab, condition);

		/* Of the usual periods, those are left out that this machine cannot hold. */
		condition->impossible |= error && error->cause == CAUSE_TIMEOUT &&
					 config->experiment == REGULATE_EXPERIMENT_OVERHEAD &&
					 !config->periods_ns.count;
		if (condition->impossible)
			error_free(error);
		else
			TRY(error);
	}
	if (lab->cut_short)
		warning_add_time_limit(&lab->result->head.warnings);
	lab->result->head.complete = !lab->cut_short;
	return NULL;
}

static struct estimate mean_of(const series *values)
{
	return values->count ? series_mean(values) : (struct estimate){ NAN, NAN, NAN };
}

static void add_point(struct lab *lab, const struct condition *condition)
{
	const struct regulation_config *config = &lab->plan->config;
	const struct condition *free = lab->conditions.at;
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

	if (config->experiment != REGULATE_EXPERIMENT_ACCURACY && condition != free)
		point.slowdown = series_compare(&condition->times_ns, &free->times_ns, 1).change;
	vec_append(&lab->result->points, point);
}

struct error *regulate_experiment_run(const struct regulation_plan *plan,
				      const struct regulate_experiment_progress *progress,
				      struct regulation_result *result)
{
	CLEANUP(lab_deinit) struct lab lab = { plan, .result = result };

	if (plan->subjects == SUBJECTS_STRESSORS)
		TRY(stressor_set_init(&lab.stressors, &plan->cores, plan->config.stress.bytes));
	TRY(repetition_check(&plan->config.child));
	TRY(plan_points(&lab));

	struct error *error = sample(&lab, progress);

	result->statistic = xstrdup("mean");
	vec_each(condition, &lab.conditions) {
		if (condition->times_ns.count && !condition->impossible)
			add_point(&lab, condition);
	}
	return error;
}
