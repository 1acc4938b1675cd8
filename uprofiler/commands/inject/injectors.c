#include "commands/inject/injectors.h"

#include <math.h>

#include "insn.h"
#include "instrument/detect_instrumentation.h"
#include "regulator/source_selftest.h"
#include "util/file.h"

#define DEFAULT_PERIOD_NS (250 * NS_PER_US)
/* The time of one idle instruction on a 2 GHz core. */
#define IDLE_INSN_NS 0.5
/* Full speed is the highest of FULL_SPEED_SAMPLES samples of this length. */
#define FULL_SPEED_NS (20 * NS_PER_MS)
#define FULL_SPEED_SAMPLES 5
/* The factor by which two samples of a steady load may differ. */
#define SPEED_MARGIN 1.25
/* How long a command may take to reach a steady speed. */
#define TIMEOUT_NS (10 * NS_PER_S)
#define OTHER_SOURCE "use another --source, such as event:task-clock"

static struct error *set_up_regulation(struct injectors *injectors,
				       const struct cpu_assignment *assignment,
				       warning_list *warnings)
{
	const struct inject_config *config = injectors->config;
	struct regulation_config regulation = config->regulation;

	injectors->unlimited_budget =
		(struct amount){ BUDGET_MAX_PER_S,
				 regulation.source == SOURCE_EVENT ? AMOUNT_EVENTS : AMOUNT_BYTES };
	regulation.budgets.at = &injectors->unlimited_budget;
	regulation.budgets.count = 1;
	regulation.policy = POLICY_MEMPOL;
	regulation.cpus = assignment->injectors;
	regulation.reserved = assignment->task;
	regulation.stressed = !config->best_effort;
	regulation.child = injectors->supervised.child;
	/* An injector that counts its own bytes stops at the exact line, so prefer that source. */
	if (regulation.stressed && !regulation.source && !regulation.model)
		regulation.source = SOURCE_ROI;
	TRY(regulation_plan_init(&injectors->plan, &regulation));
	if (!regulation.periods_ns.count)
		injectors->plan.period_ns = DEFAULT_PERIOD_NS;
	return source_selftest_run(&injectors->plan, warnings);
}

/*
 * Fails early if --source roi would count nothing. That can be known only for a simple command: one
 * program and its arguments.
 */
static struct error *check_command(const struct injectors *injectors)
{
	const char *command =
		injectors->config->best_effort + strspn(injectors->config->best_effort, " ");
	AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(command, " "), command);
	AUTO_FREE char *path = file_find_program(name);

	if (injectors->plan.config.source != SOURCE_ROI || strpbrk(command, ";&|$`(\n") || !path ||
	    access(path, X_OK) || instrumentation_detect(path))
		return NULL;
	return error_new(STATUS_USAGE,
			 "build the program with \"bbprof cc --all\", or " OTHER_SOURCE,
			 "%s was not built with \"bbprof cc\", so nothing would limit it", name);
}

struct error *injectors_init(struct injectors *injectors, const struct inject_config *config,
			     const struct cpu_assignment *assignment, warning_list *warnings)
{
	injectors->config = config;
	injectors->budget_control = &injectors->own_budget_control;
	if (config->best_effort)
		supervised_command_init(&injectors->supervised, "best-effort", config->best_effort,
					config->target.startup, config->target.show_output);
	else
		TRY(access_check_op(config->stress.op, walk_widest_vectors()));
	if (config->control != CONTROL_VOLUNTARY)
		TRY(set_up_regulation(injectors, assignment, warnings));
	if (!config->best_effort)
		return NULL;
	TRY(check_command(injectors));
	TRY(supervised_command_start(&injectors->supervised, &injectors->plan));
	injectors->budget_control = &injectors->supervised.page->budget_control;
	injectors->budget_control->per_s = 0;
	return NULL;
}

static struct error *start_stressors(struct injectors *injectors,
				     const struct cpu_assignment *assignment)
{
	const struct inject_config *config = injectors->config;

	injectors->stressors.accesses = (uint32_t)config->accesses;
	TRY(stressor_set_init(&injectors->stressors, &assignment->list, config->stress.bytes));
	return stressor_set_start(&injectors->stressors, config->stress.op,
				  config->stress_random ? KPROFILER_PATTERN_RANDOM :
							  KPROFILER_PATTERN_SEQUENTIAL);
}

static struct error *start_regulator(struct injectors *injectors)
{
	const struct regulation_plan *plan = &injectors->plan;
	AUTO_FREE double *budgets = NULL;

	stress_throttle(&injectors->stressors.stress, 0);
	TRY(regulation_plan_budgets(plan, &budgets));
	TRY(regulate_run_init(
		&injectors->run, plan,
		&(struct regulate_run_spec){ budgets, 0, plan->period_ns, REGULATE_RUN_NO_END,
					     &injectors->stressors.stress,
					     .budget_control = injectors->budget_control }));
	TRY(regulate_run_begin(&injectors->run));
	injectors->regulating = true;
	return NULL;
}

static struct history_sample source_count(const struct injectors *injectors)
{
	return (struct history_sample){ clock_now_ns(), injectors->budget_control->count };
}

static struct error *sample_speed(struct injectors *injectors, double *per_s)
{
	TRY(injectors_settle(injectors));

	struct history_sample start = source_count(injectors);

	clock_sleep_until(start.time_ns + FULL_SPEED_NS);
	TRY(injectors_settle(injectors));
	*per_s = history_rate(start, source_count(injectors));
	return NULL;
}

/*
 * Measures full_per_s; a regulated intensity is budget / full_per_s. A command may pause or speed
 * up while it starts, so a sample without traffic does not count, and a much faster one restarts
 * the series.
 */
static struct error *measure_full_speed(struct injectors *injectors)
{
	uint64_t end_ns = clock_now_ns() + TIMEOUT_NS;

	injectors->budget_control->per_s = INFINITY;
	for (int samples = 0; samples < FULL_SPEED_SAMPLES && clock_now_ns() < end_ns;) {
		double per_s = 0;

		TRY(sample_speed(injectors, &per_s));
		if (per_s > SPEED_MARGIN * injectors->full_per_s)
			samples = 0;
		samples += per_s > 0;
		injectors->full_per_s = fmax(injectors->full_per_s, per_s);
	}
	if (injectors->full_per_s > 0)
		return NULL;

	const struct regulation_config *regulation = &injectors->plan.config;
	AUTO_FREE char *source = regulation_config_source_name(regulation);

	return error_new(STATUS_USAGE,
			 regulation->source == SOURCE_ROI ?
				 "build the program with \"bbprof cc --all\", or " OTHER_SOURCE :
				 OTHER_SOURCE,
			 "--source %s has counted nothing in %s, so it would limit nothing", source,
			 text_duration(TIMEOUT_NS).text);
}

struct error *injectors_start(struct injectors *injectors, const struct cpu_assignment *assignment,
			      enum control control)
{
	bool has_stressors = !injectors->config->best_effort;

	injectors->control = control;
	if (has_stressors && !injectors->stressors.stress.count)
		TRY(start_stressors(injectors, assignment));
	if (has_stressors && control == CONTROL_REGULATED)
		TRY(start_regulator(injectors));
	if (control == CONTROL_REGULATED)
		TRY(measure_full_speed(injectors));
	injectors_set(injectors, 0);
	return injectors_settle(injectors);
}

void injectors_deinit(struct injectors *injectors)
{
	if (injectors->regulating)
		error_free(regulate_run_finish(&injectors->run));
	regulate_run_deinit(&injectors->run);
	stressor_set_deinit(&injectors->stressors);
	supervised_command_deinit(&injectors->supervised);
	regulation_plan_deinit(&injectors->plan);
	*injectors = (struct injectors){ 0 };
}

double injectors_idles(const struct injectors *injectors, double intensity)
{
	if (injectors->control != CONTROL_VOLUNTARY)
		return NAN;
	return intensity ? (double)injectors->config->accesses * (1 / intensity - 1) : INFINITY;
}

double injectors_budget_per_s(const struct injectors *injectors, double intensity)
{
	if (injectors->control != CONTROL_REGULATED)
		return NAN;
	return intensity < 1 ? intensity * injectors->full_per_s : INFINITY;
}

/*
 * Raises full_per_s if the injectors are much faster while unthrottled, since a command may have
 * been measured while it was still starting up.
 */
static void update_full_speed(struct injectors *injectors, bool unthrottled)
{
	struct history_sample now = source_count(injectors),
			      unthrottled_since = injectors->unthrottled_since;

	if (unthrottled_since.time_ns &&
	    now.time_ns - unthrottled_since.time_ns >= 4 * injectors->plan.period_ns)
		injectors->full_per_s = fmax(injectors->full_per_s,
					     history_rate(unthrottled_since, now) / SPEED_MARGIN);
	if (!unthrottled || !unthrottled_since.time_ns)
		injectors->unthrottled_since = unthrottled ? now : (struct history_sample){ 0 };
}

void injectors_set(struct injectors *injectors, double intensity)
{
	if (injectors->control == CONTROL_VOLUNTARY) {
		stress_throttle(&injectors->stressors.stress,
				injectors_idles(injectors, intensity));
		return;
	}
	if (injectors->config->steers)
		update_full_speed(injectors, intensity >= 1);
	injectors->budget_control->per_s = injectors_budget_per_s(injectors, intensity) /
					   (double)regulation_plan_subject_count(&injectors->plan);
}

static bool is_settled(const struct injectors *injectors, uint64_t requests)
{
	return (injectors->control == CONTROL_VOLUNTARY ||
		injectors->budget_control->acks >= requests) &&
	       stress_is_settled(&injectors->stressors.stress);
}

static struct error *check_regulator(struct injectors *injectors)
{
	if (!injectors->regulating || !injectors->run.done)
		return supervised_command_check(&injectors->supervised);
	injectors->regulating = false;
	return regulate_run_finish(&injectors->run);
}

struct error *injectors_settle(struct injectors *injectors)
{
	uint64_t requests = ++injectors->budget_control->requests;

	while (!is_settled(injectors, requests)) {
		TRY(check_regulator(injectors));
		TRY(signals_check());
		insn_relax();
	}
	return signals_check();
}

struct history_sample injectors_count(const struct injectors *injectors)
{
	if (injectors->config->best_effort)
		return source_count(injectors);
	return (struct history_sample){ clock_now_ns(),
					stress_bytes(&injectors->stressors.stress) };
}

bool injectors_count_bytes(const struct injectors *injectors)
{
	return !injectors->config->best_effort || injectors->plan.config.source != SOURCE_EVENT;
}

bool injectors_overshoot(const struct injectors *injectors)
{
	return injectors->control == CONTROL_REGULATED &&
	       !regulation_plan_stops_exactly(&injectors->plan);
}

uint64_t injectors_cycle_ns(const struct injectors *injectors, double intensity)
{
	if (!intensity)
		return 0;
	if (injectors->control == CONTROL_REGULATED)
		return injectors->plan.period_ns;
	return (uint64_t)(IDLE_INSN_NS * injectors_idles(injectors, intensity));
}
