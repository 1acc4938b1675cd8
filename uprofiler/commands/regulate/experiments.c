#include "commands/regulate/experiments.h"

#include <math.h>
#include <sys/param.h>

#include "commands/regulate/repeated_program.h"
#include "commands/regulate/result_builder.h"
#include "stats/series.h"
#include "stress/stressor_set.h"

#define ACCURACY_NS (200 * NS_PER_MS)
#define OVERHEAD_NS (50 * NS_PER_MS)
#define USUAL_OPS (1U << KPROFILER_OP_READ | 1U << KPROFILER_OP_WRITE | 1U << KPROFILER_OP_MODIFY)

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
	const struct setup *setup;
	struct regulation_result *result;
	struct crew crew;
	uint64_t end_ns; /* at which a program is cut short, or 0 */
	bool cut_short;
	VEC(struct condition) conditions;
};

static void lab_deinit(struct lab *lab)
{
	crew_deinit(&lab->crew);
	vec_each(condition, &lab->conditions) {
		vec_free(&condition->times_ns);
		vec_free(&condition->achieved);
		vec_free(&condition->bytes);
	}
	vec_free(&lab->conditions);
}

static struct error *check_end(const struct setup *setup, int exit_status)
{
	TRY(signals_check());
	if (!exit_status)
		return NULL;
	return error_new(STATUS_FAILED, "--show-output lets its messages through",
			 "%s has failed, with status %d", setup->mandate.child.program,
			 exit_status);
}

static struct error *time_victim(const struct setup *setup, double *ns)
{
	struct child_spec spec = setup->mandate.child;
	cpu_set_t cpus;
	int status = 0;

	CPU_ZERO(&cpus);
	CPU_SET(setup->cpus.target, &cpus);
	spec.cpus = &cpus;
	TRY(repetition_time(&spec, ns, &status));
	return check_end(setup, status);
}

static struct error *run_round(struct lab *lab, struct round *round, double *ns)
{
	const struct setup *setup = lab->setup;

	if (setup->mandate.study == STUDY_ISOLATION) {
		TRY(round_begin(round));

		struct error *error = time_victim(setup, ns), *late = round_finish(round);

		if (error)
			error_free(late);
		return error ?: late;
	}
	TRY(round_run(round));
	lab->cut_short = round->expired;
	if (lab->cut_short)
		return NULL;
	*ns = round->spec.stress ? 1e18 / fmax(round->bytes_per_s[0], 1) :
				   (double)round->runtime_ns;
	TRY(check_end(setup, round->leash.exit_status));
	return account_check(round);
}

/* Rates are those of one subject, on average. */
static void record(struct condition *condition, const struct round *round, double ns)
{
	size_t count = setup_subject_count(round->setup);
	double achieved = 0, bytes = 0;

	vec_push(&condition->times_ns, ns);
	vec_each(spender, &round->regulator.spenders)
		achieved += history_rate((struct history_mark){ 0 }, spender->history.last);
	for (size_t i = 0; i < count; i++)
		bytes += round->bytes_per_s[i];
	if (round->spec.budgets)
		vec_push(&condition->achieved, achieved / (double)count);
	if (round->spec.stress)
		vec_push(&condition->bytes, bytes / (double)count);
}

static struct error *measure(struct lab *lab, struct condition *condition)
{
	const struct setup *setup = lab->setup;
	enum study study = setup->mandate.study;
	struct stress *stress = &lab->crew.stress;
	bool stressed = stress->count && (study != STUDY_ISOLATION || condition->interfered);
	AUTO_FREE double *budgets = xcalloc(setup->cores.count, sizeof(*budgets));
	CLEANUP(round_deinit) struct round round = { 0 };
	uint64_t left_ns =
		lab->end_ns ? lab->end_ns - MIN(clock_now_ns(), lab->end_ns) : ROUND_NO_END;
	double ns = 0;

	for (size_t i = 0; i < setup->cores.count; i++)
		budgets[i] = condition->budget_per_s ?: (double)BUDGET_MOST_PER_S;
	if (stressed && (!stress->wanted || stress->load.op != condition->op))
		TRY(crew_start(&lab->crew, condition->op, KPROFILER_PATTERN_SEQUENTIAL));
	if (!stressed && stress->count)
		stress_stop(stress);
	TRY(round_init(&round, setup,
		       &(struct round_spec){ .budgets = condition->period_ns ? budgets : NULL,
					     .period_ns = condition->period_ns,
					     .duration_ns = setup->mandate.child.program ? left_ns :
							    study == STUDY_ACCURACY ? ACCURACY_NS :
										      OVERHEAD_NS,
					     .stress = stressed ? stress : NULL,
					     .then_kill = true }));
	TRY(run_round(lab, &round, &ns));
	if (lab->cut_short)
		return NULL;
	record(condition, &round, ns);
	account_method(&round, lab->result);
	return NULL;
}

static enum kprofiler_op stressors_op(const struct mandate *mandate)
{
	return mandate->stressed ? mandate->stress.op : KPROFILER_OP_MODIFY;
}

static double two_digits(double value)
{
	double unit = pow(10, floor(log10(fmax(value, 10))) - 1);

	return fmax(round(value / unit) * unit, 1);
}

/* The budgets that were given, or else these @shares of @whole, which end with 0. */
static void add_budgets(struct lab *lab, enum kprofiler_op op, const double *shares, double whole)
{
	const struct setup *setup = lab->setup;
	struct condition condition = { op, .period_ns = setup->period_ns,
				       .interfered = setup->mandate.study == STUDY_ISOLATION };

	vec_each(budget, &setup->mandate.budgets) {
		condition.budget_per_s = setup_rate(setup, budget, 0);
		vec_append(&lab->conditions, condition);
	}
	for (; !setup->mandate.budgets.count && *shares; shares++) {
		condition.budget_per_s = two_digits(*shares * whole);
		vec_append(&lab->conditions, condition);
	}
}

static void plan_accuracy(struct lab *lab)
{
	const struct mandate *mandate = &lab->setup->mandate;
	unsigned int ops = mandate->ops ?: mandate->stressed ? 1U << mandate->stress.op : USUAL_OPS;

	for (int op = 0; op <= KPROFILER_OP_CHASE; op++) {
		if (ops >> op & 1)
			add_budgets(lab, op, (const double[]){ 0.01, 0.03, 0.1, 0.25, 0 },
				    lab->setup->full_per_s[0]);
	}
}

static void plan_overhead(struct lab *lab)
{
	static const uint64_t usual_us[] = { 10, 25, 50, 100, 250, 500, 1000, 2500, 10000 };
	const struct mandate *mandate = &lab->setup->mandate;

	vec_each(period_ns, &mandate->periods_ns)
		vec_push(&lab->conditions, stressors_op(mandate), .period_ns = *period_ns);
	for (size_t i = 0; !mandate->periods_ns.count && i < ARRAY_SIZE(usual_us); i++) {
		uint64_t period_ns = usual_us[i] * NS_PER_US;

		if ((mandate->policy == POLICY_MEMPOL || period_ns >= MEMGUARD_LEAST_PERIOD_NS) &&
		    period_ns <= (mandate->burst_ns ?: period_ns))
			vec_push(&lab->conditions, stressors_op(mandate), .period_ns = period_ns);
	}
}

/* The usual budgets lie around what the program asks for. */
static struct error *plan_slowdown(struct lab *lab)
{
	double demand = 0;

	if (!lab->setup->mandate.budgets.count) {
		vec_push(&lab->conditions, .period_ns = lab->setup->period_ns, .impossible = true);
		TRY(measure(lab, &lab->conditions.at[1]));
		demand = lab->conditions.at[1].achieved.at[0];
	}
	add_budgets(lab, 0, (const double[]){ 0.125, 0.25, 0.5, 0.75, 1, 2, 0 }, demand);
	return NULL;
}

static struct error *plan(struct lab *lab)
{
	const struct mandate *mandate = &lab->setup->mandate;

	if (mandate->study == STUDY_ACCURACY) {
		plan_accuracy(lab);
		return NULL;
	}
	vec_push(&lab->conditions, .op = stressors_op(mandate));
	if (mandate->study == STUDY_SLOWDOWN)
		return plan_slowdown(lab);
	if (mandate->study == STUDY_OVERHEAD) {
		plan_overhead(lab);
		return NULL;
	}
	add_budgets(lab, stressors_op(mandate), (const double[]){ 0.05, 0.1, 0.25, 0.5, 0.75, 0 },
		    lab->setup->full_per_s[0]);
	vec_push(&lab->conditions, stressors_op(mandate), .interfered = true);
	return NULL;
}

/* The conditions take turns, so that a slow spell of the machine falls on all of them. */
static struct error *sample(struct lab *lab, const struct study_progress *progress)
{
	const struct mandate *mandate = &lab->setup->mandate;
	uint64_t end_ns = clock_now_ns() + (mandate->time_limit_ns ?: UINT64_MAX / 2);
	size_t samples = mandate->samples ?: mandate->study == STUDY_OVERHEAD ? 10 : 5;
	size_t all = samples * lab->conditions.count;

	for (size_t done = 0; done < all && !lab->cut_short; done++) {
		struct condition *condition = &lab->conditions.at[done % lab->conditions.count];

		lab->cut_short = done && clock_now_ns() >= end_ns;
		if (lab->cut_short)
			break;
		lab->end_ns = done && mandate->time_limit_ns ? end_ns : 0;
		progress->announce(progress->context, done, all);

		struct error *error = condition->impossible ? NULL : measure(lab, condition);

		/* Of the usual periods, those are left out that this machine cannot hold. */
		condition->impossible |= error && error->cause == CAUSE_TIMEOUT &&
					 mandate->study == STUDY_OVERHEAD &&
					 !mandate->periods_ns.count;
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
	const struct mandate *mandate = &lab->setup->mandate;
	const struct condition *free = lab->conditions.at;
	struct regulation_point point = {
		.op = condition->bytes.count ? xstrdup(access_op_names[condition->op]) : NULL,
		.budget_per_s = condition->budget_per_s ?: NAN,
		.period_ns = condition->period_ns ? (double)condition->period_ns : NAN,
		.interfered = condition->interfered,
		.achieved_per_s = mean_of(&condition->achieved),
		.bytes_per_s = mean_of(&condition->bytes),
		.runtime_ns =
			mean_of(mandate->child.program ? &condition->times_ns : &(series){ 0 }),
		.slowdown = { mandate->study == STUDY_ACCURACY ? NAN : 0, NAN, NAN },
		.samples = (int64_t)condition->times_ns.count,
	};

	if (mandate->study != STUDY_ACCURACY && condition != free)
		point.slowdown = series_compare(&condition->times_ns, &free->times_ns, 1).change;
	vec_append(&lab->result->points, point);
}

struct error *study_run(const struct setup *setup, const struct study_progress *progress,
			struct regulation_result *result)
{
	CLEANUP(lab_deinit) struct lab lab = { setup, .result = result };

	if (setup->subjects == SUBJECTS_STRESSORS)
		TRY(crew_init(&lab.crew, &setup->cores, setup->mandate.stress.bytes));
	TRY(repetition_check(&setup->mandate.child));
	TRY(plan(&lab));

	struct error *error = sample(&lab, progress);

	result->statistic = xstrdup("mean");
	vec_each(condition, &lab.conditions) {
		if (condition->times_ns.count && !condition->impossible)
			add_point(&lab, condition);
	}
	return error;
}
