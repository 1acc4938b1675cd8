#include "commands/inject/injectors.h"

#include <math.h>
#include <sys/param.h>

#include "insn.h"
#include "instrument/detect.h"
#include "regulator/source_selftest.h"
#include "util/file.h"

#define USUAL_PERIOD_NS (250 * NS_PER_US)
/* On a core of 2 GHz. */
#define IDLE_NS 0.5
#define FULL_SPEED_NS (20 * NS_PER_MS)
#define FULL_SPEED_LOOKS 5
/* By how much two looks at a steady load may differ. */
#define SPEED_MARGIN 1.25
/* For a command to get going. */
#define PATIENCE_NS (10 * NS_PER_S)
#define OTHER_SOURCE "use another --source, such as event:task-clock"

static struct error *set_up_regulation(struct injectors *injectors, const struct seats *seats,
				       warning_list *warnings)
{
	const struct brief *brief = injectors->brief;
	struct mandate mandate = brief->regulation;

	injectors->no_budget =
		(struct amount){ BUDGET_MOST_PER_S,
				 mandate.source == SOURCE_EVENT ? AMOUNT_EVENTS : AMOUNT_BYTES };
	mandate.budgets.at = &injectors->no_budget;
	mandate.budgets.count = 1;
	mandate.policy = POLICY_MEMPOL;
	mandate.cpus = seats->injectors;
	mandate.reserved = seats->task;
	mandate.stressed = !brief->best_effort;
	mandate.child = injectors->escort.child;
	/* By its own count, an injector stops at the exact line. */
	if (mandate.stressed && !mandate.source && !mandate.model)
		mandate.source = SOURCE_ROI;
	TRY(setup_init(&injectors->setup, &mandate));
	if (!mandate.periods_ns.count)
		injectors->setup.period_ns = USUAL_PERIOD_NS;
	return proof_run(&injectors->setup, warnings);
}

/* A command that is only a program and its arguments shows at once whether it can count. */
static struct error *check_command(const struct injectors *injectors)
{
	const char *command =
		injectors->brief->best_effort + strspn(injectors->brief->best_effort, " ");
	AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(command, " "), command);
	AUTO_FREE char *path = file_find_program(name);

	if (injectors->setup.mandate.source != SOURCE_ROI || strpbrk(command, ";&|$`(\n") ||
	    !path || access(path, X_OK) || presence_in(path))
		return NULL;
	return error_new(STATUS_USAGE,
			 "build the program with \"bbprof cc --all\", or " OTHER_SOURCE,
			 "%s has not been through the pass, so nothing would limit it", name);
}

struct error *injectors_init(struct injectors *injectors, const struct brief *brief,
			     const struct seats *seats, warning_list *warnings)
{
	injectors->brief = brief;
	injectors->lever = &injectors->own_lever;
	if (brief->best_effort)
		escort_init(&injectors->escort, "best-effort", brief->best_effort,
			    brief->target.inheritance, brief->target.show_output);
	else
		TRY(access_check_op(brief->stress.op, walk_widest_vectors()));
	if (brief->control != CONTROL_VOLUNTARY)
		TRY(set_up_regulation(injectors, seats, warnings));
	if (!brief->best_effort)
		return NULL;
	TRY(check_command(injectors));
	TRY(escort_start(&injectors->escort, &injectors->setup));
	injectors->lever = &injectors->escort.page->lever;
	injectors->lever->per_s = 0;
	return NULL;
}

static struct error *start_crew(struct injectors *injectors, const struct seats *seats)
{
	const struct brief *brief = injectors->brief;

	injectors->crew.accesses = (uint32_t)brief->accesses;
	TRY(crew_init(&injectors->crew, &seats->list, brief->stress.bytes));
	return crew_start(&injectors->crew, brief->stress.op,
			  brief->stress_random ? KPROFILER_PATTERN_RANDOM :
						 KPROFILER_PATTERN_SEQUENTIAL);
}

static struct error *start_regulator(struct injectors *injectors)
{
	const struct setup *setup = &injectors->setup;
	AUTO_FREE double *budgets = NULL;

	stress_throttle(&injectors->crew.stress, 0);
	TRY(setup_budgets(setup, &budgets));
	TRY(round_init(&injectors->round, setup,
		       &(struct round_spec){ budgets, 0, setup->period_ns, ROUND_NO_END,
					     &injectors->crew.stress, .lever = injectors->lever }));
	TRY(round_begin(&injectors->round));
	injectors->regulating = true;
	return NULL;
}

static struct history_mark source_count(const struct injectors *injectors)
{
	return (struct history_mark){ clock_now_ns(), injectors->lever->count };
}

static struct error *look(struct injectors *injectors, double *per_s)
{
	TRY(injectors_settle(injectors));

	struct history_mark start = source_count(injectors);

	clock_sleep_until(start.time_ns + FULL_SPEED_NS);
	TRY(injectors_settle(injectors));
	*per_s = history_rate(start, source_count(injectors));
	return NULL;
}

/*
 * A regulated intensity is the budget's share of this. A command may pause or gather speed while it
 * starts, so a look counts only if it sees traffic, and not far more than those before it.
 */
static struct error *measure_full_speed(struct injectors *injectors)
{
	uint64_t end_ns = clock_now_ns() + PATIENCE_NS;

	injectors->lever->per_s = INFINITY;
	for (int looks = 0; looks < FULL_SPEED_LOOKS && clock_now_ns() < end_ns;) {
		double per_s = 0;

		TRY(look(injectors, &per_s));
		if (per_s > SPEED_MARGIN * injectors->full_per_s)
			looks = 0;
		looks += per_s > 0;
		injectors->full_per_s = fmax(injectors->full_per_s, per_s);
	}
	if (injectors->full_per_s > 0)
		return NULL;

	const struct mandate *mandate = &injectors->setup.mandate;
	AUTO_FREE char *source = mandate_source_name(mandate);

	return error_new(STATUS_USAGE,
			 mandate->source == SOURCE_ROI ?
				 "build the program with \"bbprof cc --all\", or " OTHER_SOURCE :
				 OTHER_SOURCE,
			 "--source %s has counted nothing in %s, so it would limit nothing", source,
			 text_duration(PATIENCE_NS).text);
}

struct error *injectors_start(struct injectors *injectors, const struct seats *seats,
			      enum control control)
{
	bool has_crew = !injectors->brief->best_effort;

	injectors->control = control;
	if (has_crew && !injectors->crew.stress.count)
		TRY(start_crew(injectors, seats));
	if (has_crew && control == CONTROL_REGULATED)
		TRY(start_regulator(injectors));
	if (control == CONTROL_REGULATED)
		TRY(measure_full_speed(injectors));
	injectors_set(injectors, 0);
	return injectors_settle(injectors);
}

void injectors_deinit(struct injectors *injectors)
{
	if (injectors->regulating)
		error_free(round_finish(&injectors->round));
	round_deinit(&injectors->round);
	crew_deinit(&injectors->crew);
	escort_deinit(&injectors->escort);
	setup_deinit(&injectors->setup);
	*injectors = (struct injectors){ 0 };
}

double injectors_idles(const struct injectors *injectors, double intensity)
{
	if (injectors->control != CONTROL_VOLUNTARY)
		return NAN;
	return intensity ? (double)injectors->brief->accesses * (1 / intensity - 1) : INFINITY;
}

double injectors_budget_per_s(const struct injectors *injectors, double intensity)
{
	if (injectors->control != CONTROL_REGULATED)
		return NAN;
	return intensity < 1 ? intensity * injectors->full_per_s : INFINITY;
}

/* A command may have been measured while it was still starting up. */
static void follow_full_speed(struct injectors *injectors, bool frees)
{
	struct history_mark now = source_count(injectors), freed = injectors->freed;

	if (freed.time_ns && now.time_ns - freed.time_ns >= 4 * injectors->setup.period_ns)
		injectors->full_per_s =
			fmax(injectors->full_per_s, history_rate(freed, now) / SPEED_MARGIN);
	if (!frees || !freed.time_ns)
		injectors->freed = frees ? now : (struct history_mark){ 0 };
}

void injectors_set(struct injectors *injectors, double intensity)
{
	if (injectors->control == CONTROL_VOLUNTARY) {
		stress_throttle(&injectors->crew.stress, injectors_idles(injectors, intensity));
		return;
	}
	if (injectors->brief->steers)
		follow_full_speed(injectors, intensity >= 1);
	injectors->lever->per_s = injectors_budget_per_s(injectors, intensity) /
				  (double)setup_subject_count(&injectors->setup);
}

static bool is_settled(const struct injectors *injectors, uint64_t pulls)
{
	return (injectors->control == CONTROL_VOLUNTARY || injectors->lever->answers >= pulls) &&
	       stress_is_settled(&injectors->crew.stress);
}

static struct error *check_regulator(struct injectors *injectors)
{
	if (!injectors->regulating || !injectors->round.over)
		return escort_check(&injectors->escort);
	injectors->regulating = false;
	return round_finish(&injectors->round);
}

struct error *injectors_settle(struct injectors *injectors)
{
	uint64_t pulls = ++injectors->lever->pulls;

	while (!is_settled(injectors, pulls)) {
		TRY(check_regulator(injectors));
		TRY(signals_check());
		insn_relax();
	}
	return signals_check();
}

struct history_mark injectors_count(const struct injectors *injectors)
{
	if (injectors->brief->best_effort)
		return source_count(injectors);
	return (struct history_mark){ clock_now_ns(), stress_bytes(&injectors->crew.stress) };
}

bool injectors_count_bytes(const struct injectors *injectors)
{
	return !injectors->brief->best_effort || injectors->setup.mandate.source != SOURCE_EVENT;
}

bool injectors_overshoot(const struct injectors *injectors)
{
	return injectors->control == CONTROL_REGULATED && !setup_stops_exactly(&injectors->setup);
}

uint64_t injectors_cycle_ns(const struct injectors *injectors, double intensity)
{
	if (!intensity)
		return 0;
	if (injectors->control == CONTROL_REGULATED)
		return injectors->setup.period_ns;
	return (uint64_t)(IDLE_NS * injectors_idles(injectors, intensity));
}
