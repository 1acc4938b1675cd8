#include "commands/migrate/verdict.h"

#include <ctype.h>
#include <math.h>

#include "util/text.h"

/* With fewer samples than this, not even a clear change can be significant. */
#define MIN_SAMPLES 8
/* The verdict of a sweep is on its smallest placement that brings this share of the best gain. */
#define MIN_GAIN_SHARE 0.9
/* A verdict of no change needs an interval within this share of the runtime. */
#define MAX_UNSEEN_CHANGE 0.1
/* "Nothing helps" needs an interval that excludes this gain. */
#define MAX_UNSEEN_GAIN 0.05

/* Returns the slowest scenario that has stressors and no placement, or NULL. */
static const struct scenario_record *worst_interference(const struct migrate_result *result)
{
	const struct scenario_record *worst = NULL;

	vec_each(scenario, &result->scenarios) {
		if (scenario->interfered && scenario_is_baseline(scenario) &&
		    (!worst || scenario->runtime_ns.value > worst->runtime_ns.value))
			worst = scenario;
	}
	return worst;
}

/*
 * Returns whether @scenario has the stressors of @baseline, and moves the same party's pages (the
 * target's or the stressors') as the last scenario.
 */
static bool is_candidate(const struct migrate_result *result,
			 const struct scenario_record *scenario,
			 const struct scenario_record *baseline)
{
	const struct scenario_record *largest = &result->scenarios.at[result->scenarios.count - 1];

	return scenario->pages && scenario->moved && scenario->interfered == baseline->interfered &&
	       scenario->stressor_bytes == baseline->stressor_bytes &&
	       strcmp(scenario->moved, largest->moved ?: "") == 0;
}

/*
 * Returns the smallest placement with MIN_GAIN_SHARE of the best significant gain. Without such a
 * gain it returns the largest placement, or NULL if there is none.
 */
static const struct scenario_record *choose_placement(const struct migrate_result *result,
						      const struct scenario_record *baseline)
{
	const struct scenario_record *last = NULL;
	double best = 0;

	vec_each(scenario, &result->scenarios) {
		if (is_candidate(result, scenario, baseline) && scenario->significant)
			best = fmin(best, scenario->change.value);
	}
	vec_each(scenario, &result->scenarios) {
		if (!is_candidate(result, scenario, baseline))
			continue;
		last = scenario;
		if (best < 0 && scenario->significant &&
		    scenario->change.value <= MIN_GAIN_SHARE * best)
			break;
	}
	return last;
}

/* Whether the change is not significant, but could be too large to call it none. */
static bool is_inconclusive(const struct scenario_record *scenario)
{
	return !scenario->significant &&
	       fmax(scenario->change.high, -scenario->change.low) > MAX_UNSEEN_CHANGE;
}

/* Prints @change in the form "12.0% longer (10.1 to 13.9)". */
static void print_change(struct estimate change, FILE *file)
{
	double scale = change.value < 0 ? -100 : 100, low = fmax(change.low, -1);

	fprintf(file, "%.1f%% %s", scale * change.value, scale < 0 ? "less time" : "longer");
	if (change.low < 0 && change.high > 0)
		fprintf(file, " (between %.1f%% less and %.1f%% more)", -100 * low,
			100 * change.high);
	else if (isfinite(change.low))
		fprintf(file, " (%.1f to %.1f)", fmin(scale * low, scale * change.high),
			fmax(scale * low, scale * change.high));
}

static void print_interference(const struct migrate_result *result,
			       const struct scenario_record *worst, FILE *file)
{
	bool swept = result_sweep(result) == SWEEP_SIZE;
	const char *who = !result->neighbor ? "stressors" :
			  result->stressors ? "neighbor and the stressors" :
					      "neighbor";
	const char *does = result->neighbor && !result->stressors ? "does" : "do";

	if (!worst->significant && worst->samples < MIN_SAMPLES) {
		fprintf(file, "Too few samples to tell what the %s %s. ", who, does);
	} else if (is_inconclusive(worst)) {
		fprintf(file, "The noise hides what the %s %s: the call takes ", who, does);
		print_change(worst->change, file);
		fputs(". ", file);
	} else if (!worst->significant || worst->change.value < 0) {
		if (swept)
			fputs("At no size do the stressors slow the call measurably. ", file);
		else
			fprintf(file, "The %s %s not slow the call measurably. ", who, does);
	} else {
		if (swept)
			fprintf(file, "Stressors of %s hurt most: the call takes ",
				text_size((double)worst->stressor_bytes).text);
		else
			fprintf(file, "%s the %s, the call takes ",
				result->shares_core ? "On one core with" : "Beside", who);
		print_change(worst->change, file);
		fputs(". ", file);
	}
}

static void print_placement(const struct scenario_record *scenario, FILE *file)
{
	if (strcmp(scenario->moved, "stressors") == 0) {
		fprintf(file, "with %s of the stressors in %s",
			text_count(scenario->pages, "page").text, scenario->pool);
		return;
	}
	fprintf(file, "with the top %s in %s", text_count(scenario->pages, "page").text,
		scenario->pool);
	if (scenario->rest)
		fprintf(file, "%s the rest in %s", scenario->interfere_pool ? "," : " and",
			scenario->rest);
	if (scenario->interfere_pool)
		fprintf(file, " and the stressors in %s", scenario->interfere_pool);
}

struct verdict_text {
	const char *name, *words;
};

static const struct verdict_text *verdict_on(const struct scenario_record *scenario)
{
	static const struct verdict_text verdicts[] = {
		{ "helped", "The placement helped" },
		{ "hurt", "The placement hurt" },
		{ "no_change", "The placement made no clear difference" },
		{ "unknown", "Too few samples to tell whether the placement helped" },
		{ "unknown", "The noise hides whether the placement helped; an idle machine or a "
			     "larger -n would tell" },
	};

	return &verdicts[scenario->significant		 ? scenario->change.value > 0 :
			 scenario->samples < MIN_SAMPLES ? 3 :
			 is_inconclusive(scenario)	 ? 4 :
							   2];
}

const char *migrate_verdict_name(const struct scenario_record *scenario)
{
	return verdict_on(scenario)->name;
}

const struct scenario_record *migrate_chosen_placement(const struct migrate_result *result)
{
	return choose_placement(result, worst_interference(result) ?: result->scenarios.at);
}

/* Prints the sentence on the placement, and returns the value for the "verdict" key. */
static const char *print_verdict(const struct scenario_record *scenario,
				 const struct scenario_record *baseline, FILE *file)
{
	fprintf(file, "%s: ", verdict_on(scenario)->words);
	print_placement(scenario, file);
	fputs(", the call takes ", file);
	print_change(scenario->change, file);
	fprintf(file, ", and its worst case is %s against %s. ",
		text_duration(scenario->max_ns.value).text,
		text_duration(baseline->max_ns.value).text);
	return migrate_verdict_name(scenario);
}

void migrate_conclude(struct migrate_result *result, const char *caveat)
{
	const struct scenario_record *worst = worst_interference(result);
	const struct scenario_record *baseline = worst ?: result->scenarios.at;
	const struct scenario_record *scenario = choose_placement(result, baseline);
	const char *verdict = "unknown";
	AUTO_FREE char *text = NULL;
	size_t bytes;
	FILE *file = xmemstream(&text, &bytes);

	if (result->head.machine.emulated) {
		fputs("This machine is emulated, so its times say nothing about a placement. ",
		      file);
	} else {
		if (worst)
			print_interference(result, worst, file);
		if (scenario)
			verdict = print_verdict(scenario, baseline, file);
		if (!worst && !scenario)
			fputs("The experiment ended before any placement was measured. ", file);
		if (caveat)
			fprintf(file, "%c%s. ", toupper((unsigned char)*caveat), caveat + 1);
	}
	fclose(file);
	text[bytes - 1] = '\0';
	result->verdict = xstrdup(verdict);
	result->summary = text_utf8(text);
}

bool plan_is_confirmed(const struct plan *plan)
{
	return plan->speedup.low > 1 + PLAN_MIN_GAIN;
}

char *plan_describe_outcome(const struct plan *plan, bool emulated)
{
	struct estimate speedup = plan->speedup;
	AUTO_FREE char *placement =
		xasprintf("%s (%s) in %s%s%s", text_count(plan->objects.count, "object").text,
			  text_size((double)plan_bytes(plan)).text, plan->pool,
			  plan->rest ? " and the rest in " : "", plan->rest ?: "");

	if (emulated)
		return xstrdup("There is no plan, since this machine is emulated and its times say "
			       "nothing.");
	if (!isfinite(speedup.low))
		return xstrdup(
			"There is no plan, since too few launches were timed to confirm a gain.");
	if (plan_is_confirmed(plan))
		return xasprintf("With %s, the call is %.2f times as fast as in the plain program "
				 "(%.2f to %.2f).",
				 placement, speedup.value, speedup.low, speedup.high);
	return xasprintf(
		"%s: with %s, the call is %.2f times as fast as in the plain program "
		"(%.2f to %.2f)%s.",
		speedup.high < 1 + MAX_UNSEEN_GAIN ? "Nothing helps" : "No gain is confirmed",
		placement, speedup.value, speedup.low, speedup.high,
		speedup.high < 1 + MAX_UNSEEN_GAIN ? "" :
						     "; an idle machine or a larger -n would tell");
}
