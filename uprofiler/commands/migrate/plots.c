/*
 * Plots a result of migrate, as curves for a sweep and otherwise as bars. Times are relative to the
 * solo scenario, which has no placement and no stressors.
 */
#include "commands/migrate/result.h"

#define CURVES 3
#define NO_CURVE (-1)

static double solo_ns(const struct migrate_result *result)
{
	vec_each(scenario, &result->scenarios) {
		if (scenario_is_baseline(scenario) && !scenario->interfered)
			return scenario->runtime_ns.value;
	}
	return result->scenarios.at->runtime_ns.value;
}

static const struct plot_axis runtime_axis = { .name = "Runtime (solo = 1)" };

/* Returns the mean runtime in units of @unit_ns, with an interval that does not go below zero. */
static struct estimate relative_mean(const struct scenario_record *scenario, double unit_ns)
{
	struct estimate mean = estimate_scale(scenario->runtime_ns, 1 / unit_ns);

	mean.low = isfinite(mean.low) ? fmax(mean.low, 0) : NAN;
	return mean;
}

static void add_bar(struct plot *plot, const struct scenario_record *scenario, double unit_ns)
{
	AUTO_FREE char *name = scenario_name(scenario);
	char *comma = strstr(name, ", ");
	struct estimate mean = relative_mean(scenario, unit_ns);

	/* A name with several parts takes two lines. */
	if (comma)
		comma[1] = '\0';

	double x = category_add(&plot->x_categories, name, comma ? comma + 2 : NULL);

	plot_value(&plot->curves.at[scenario->interfered], x, mean.value);
	plot_point(&plot->curves.at[2], x, mean);
	plot_value(&plot->curves.at[3], x, fmax(scenario->max_ns.value / unit_ns, mean.value));
}

static void add_bars(struct view *view, const struct migrate_result *result)
{
	struct plot *plot = view_add_plot(view, "scenarios", (struct plot_axis){ 0 }, runtime_axis);

	plot->horizontal = true;
	plot->bar_width = 0.6;
	plot_add_curve(plot, "mean, solo", CURVE_BARS, 0);
	plot_add_curve(plot, "mean, interfered", CURVE_BARS, 1);
	plot_add_curve(plot, NULL, CURVE_INTERVALS, COLOR_BLACK);
	plot_add_curve(plot, "worst case", CURVE_CROSSES, COLOR_BLACK);
	for (int interfered = 0; interfered <= 1; interfered++) {
		vec_each(scenario, &result->scenarios) {
			if (scenario->interfered == interfered)
				add_bar(plot, scenario, solo_ns(result));
		}
	}
}

static bool moves_pages_of(const struct scenario_record *scenario, const char *what)
{
	return strcmp(scenario->moved ?: "", what ?: "") == 0;
}

/* Returns the curve that @scenario lies on, as an index into add_sweep()'s names, or NO_CURVE. */
static int curve_of(const struct migrate_result *result, const struct scenario_record *scenario)
{
	const struct scenario_record *last = &result->scenarios.at[result->scenarios.count - 1];

	if (result_sweep(result) == SWEEP_SIZE) {
		if (!scenario->interfered || (scenario->rest && !scenario->pages))
			return NO_CURVE;
		return moves_pages_of(scenario, "target")    ? 0 :
		       moves_pages_of(scenario, "stressors") ? 2 :
							       1;
	}
	if (scenario->pages ? moves_pages_of(scenario, last->moved) :
			      result_sweep(result) == SWEEP_PAGES && !scenario->rest == !last->rest)
		return scenario->interfered || !moves_pages_of(last, "stressors") ?
			       scenario->interfered :
			       NO_CURVE;
	return NO_CURVE;
}

static double x_of(enum sweep sweep, const struct scenario_record *scenario)
{
	return (double)(sweep == SWEEP_SIZE   ? scenario->stressor_bytes :
			sweep == SWEEP_COLORS ? scenario->colors :
						scenario->pages);
}

static struct plot *add_sweep_plot(struct view *view, enum sweep sweep,
				   const struct scenario_record *last)
{
	if (sweep == SWEEP_SIZE)
		return view_add_plot(view, "size of the stressors",
				     (struct plot_axis){ "Size of each stressor", "B", true },
				     runtime_axis);
	if (sweep == SWEEP_COLORS)
		return view_add_plot(view, "number of colors",
				     (struct plot_axis){ .name = "Colors in the pool" },
				     runtime_axis);
	return view_add_plot(view, "pages migrated",
			     (struct plot_axis){ .name = moves_pages_of(last, "stressors") ?
								 "Pages of the stressors migrated" :
								 "Top pages migrated" },
			     runtime_axis);
}

static void add_sweep(struct view *view, const struct migrate_result *result)
{
	static const char *const by_size[CURVES] = { "top pages placed", "no placement",
						     "stressors moved" };
	static const char *const by_pages[CURVES] = { "solo", "interfered" };
	const struct scenario_record *last = &result->scenarios.at[result->scenarios.count - 1];
	enum sweep sweep = result_sweep(result);
	struct plot *plot = add_sweep_plot(view, sweep, last);
	double unit_ns = solo_ns(result), first_x = sweep == SWEEP_SIZE ? x_of(sweep, last) : 0;
	bool has_key = false;

	plot->y_fits_data = true;
	for (int curve = 0; curve < CURVES; curve++)
		plot_add_curve(plot, (sweep == SWEEP_SIZE ? by_size : by_pages)[curve], CURVE_BAND,
			       curve);
	for (int curve = 0; curve < CURVES; curve++)
		plot_add_curve(plot, NULL, CURVE_CROSSES, curve);
	vec_each(scenario, &result->scenarios) {
		int curve = curve_of(result, scenario);

		if (sweep != SWEEP_SIZE && scenario->interfered && scenario_is_baseline(scenario))
			plot_guide(plot, "unplaced", scenario->runtime_ns.value / unit_ns, 0,
				   x_of(sweep, last));
		if (curve == NO_CURVE)
			continue;

		struct plot_curve *worst = &plot->curves.at[CURVES + curve];

		first_x = fmin(first_x, x_of(sweep, scenario));
		plot_point(&plot->curves.at[curve], x_of(sweep, scenario),
			   relative_mean(scenario, unit_ns));
		plot_value(worst, x_of(sweep, scenario),
			   fmax(scenario->max_ns.value, scenario->runtime_ns.value) / unit_ns);
		if (!has_key)
			worst->name = xstrdup("worst case");
		has_key = true;
	}
	plot_baseline(plot, 1, first_x, x_of(sweep, last));
}

void migrate_add_plot(struct view *view, const struct migrate_result *result)
{
	if (result_sweep(result) == SWEEP_NONE)
		add_bars(view, result);
	else
		add_sweep(view, result);
}
