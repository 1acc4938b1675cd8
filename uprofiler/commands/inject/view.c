/* Builds the tables, plots and findings for a result of "bbprof inject". */
#include <math.h>

#include "commands/inject/result.h"

/*
 * The injection rate at which the two controls are compared. The CMRI paper's tasks tolerate about
 * this much.
 */
#define COMPARED_RATE 0.1

static bool equals(const char *text, const char *word)
{
	return text && strcmp(text, word) == 0;
}

static bool has_two_controls(const struct injection_result *injection)
{
	return !equals(injection->points.at->control,
		       injection->points.at[injection->points.count - 1].control);
}

static bool counts_events(const struct injection_result *injection)
{
	return isfinite(injection->points.at->events_per_s);
}

static double injected(const struct injection_point *point)
{
	return isfinite(point->events_per_s) ? point->events_per_s : point->bytes_per_s.value;
}

static struct label injected_text(const struct injection_point *point)
{
	return format_rate(injected(point), !isfinite(point->events_per_s));
}

static struct label intensity_text(double intensity)
{
	struct label label = { "unknown size" };

	if (isfinite(intensity))
		snprintf(label.text, sizeof(label.text), intensity < 1 ? "%.3g%%" : "%.0f%%",
			 100 * intensity);
	return label;
}

/* Returns whether @point is a failed check, which includes one without an upper bound. */
static bool is_failed_check(const struct injection_result *injection,
			    const struct injection_point *point)
{
	return equals(point->stage, "check") && !(point->slowdown.high <= injection->max_slowdown);
}

static void add_table(struct view *view, const struct injection_result *injection,
		      const char *control)
{
	struct table *table = table_add(&view->tables, "Under %s control", control);
	bool peaks = isfinite(injection->window_ns), targets = false, stages = false;

	vec_each(point, &injection->points) {
		targets |= isfinite(point->target_per_s);
		stages |= equals(point->stage, "search");
	}
	table_headings(table, (const char *[]){ "#intensity", "#rate", "#injected", NULL });
	if (targets)
		table_heading(table, "#of target");
	if (peaks)
		table_heading(table, "#peak");
	if (stages)
		table_heading(table, "#alone");
	table_headings(table, (const char *[]){ "#runtime", "#slowdown", "#95% interval", "#runs",
						stages ? "stage" : NULL, NULL });
	vec_each(point, &injection->points) {
		double share = injected(point) / point->target_per_s;

		if (!equals(point->control, control))
			continue;
		table_cell(table, point->intensity, "%s", intensity_text(point->intensity).text);
		/* Only noise in the full rate can put a point above it. */
		table_percent(table, point->injection_rate > 1 ? 1 : point->injection_rate, false);
		table_cell(table, injected(point), "%s", injected_text(point).text);
		if (targets)
			table_percent(table, share, false);
		if (peaks)
			table_value(table, point->peak_bytes_per_s, text_rate);
		/* A search or check has its own runs alone, which its slowdown refers to. */
		if (stages)
			table_value(table, point->runtime_ns.value / (1 + point->slowdown.value),
				    text_duration);
		table_value(table, point->runtime_ns.value, text_duration);
		table_percent_estimate(table, point->slowdown, true);
		table_cell(table, (double)point->samples, "%lld", (long long)point->samples);
		if (stages)
			table_cell(table, NAN, "%s%s", point->stage,
				   is_failed_check(injection, point) ? ", failed" : "");
	}
}

static int by_rate(const void *a, const void *b)
{
	return ORDER(((const struct injection_point *)a)->injection_rate,
		     ((const struct injection_point *)b)->injection_rate);
}

typedef VEC(struct injection_point) point_list;

/*
 * Returns copies of the points of @control for the plots, sorted by injection rate. If there is a
 * sweep, the search's points are left out.
 */
static point_list points_of(const struct injection_result *injection, const char *control)
{
	point_list points = { 0 };
	bool swept = false;

	vec_each(point, &injection->points)
		swept |= equals(point->stage, "sweep");
	vec_each(point, &injection->points) {
		if (equals(point->control, control) && isfinite(point->injection_rate) &&
		    !(swept && equals(point->stage, "search")))
			vec_append(&points, *point);
	}
	vec_sort(&points, by_rate);
	return points;
}

static const struct plot_axis rate_axis = { "Injection rate", "%", false };

static void add_stacked_plot(struct view *view, const struct injection_result *injection)
{
	point_list points AUTO_VEC = points_of(injection, injection->points.at->control);
	struct plot *plot = plot_add(&view->plots, view->heading, rate_axis,
				     plot_rate_axis("Bandwidth", !counts_events(injection), false));

	vec_each(point, &points) {
		double own = counts_events(injection) ? 0 : fmax(point->task_bytes_per_s, 0);
		double all = own + injected(point);

		if (own)
			plot_point(plot_curve(plot, "task", CURVE_AREA), point->injection_rate,
				   (struct estimate){ own, 0, own });
		plot_point(plot_curve(plot, injection->best_effort ? "best effort" : "injectors",
				      CURVE_AREA),
			   point->injection_rate, (struct estimate){ all, own, all });
	}
}

static void add_curves(struct view *view, const struct injection_result *injection)
{
	const char *const controls[] = {
		injection->points.at->control,
		injection->points.at[injection->points.count - 1].control
	};
	size_t count = 1 + has_two_controls(injection);
	struct plot *plot = plot_add(&view->plots, "Slowdown of the task", rate_axis,
				     (struct plot_axis){ "Slowdown", "%", false });
	double ceiling = 2 * injection->max_slowdown;

	vec_each(point, &injection->points)
		ceiling = fmax(ceiling, 2 * point->slowdown.value);
	for (size_t i = 0; i < count; i++) {
		point_list points AUTO_VEC = points_of(injection, controls[i]);

		vec_each(point, &points) {
			/* With few runs the upper bound is the slowest run, so clip it. */
			point->slowdown.high =
				point->slowdown.high > ceiling ? ceiling : point->slowdown.high;
			plot_point(plot_curve(plot, controls[i], CURVE_POINTS),
				   point->injection_rate, point->slowdown);
		}
		add_table(view, injection, controls[i]);
	}
	plot_value(plot_curve(plot, "bound", CURVE_GUIDE), 0, injection->max_slowdown);
	plot_value(plot_curve(plot, "bound", CURVE_GUIDE), 1, injection->max_slowdown);
	if (count < 2)
		return;
	plot = plot_add(&view->plots, "How evenly each control injects",
			(struct plot_axis){ "Injection rate", "%", true },
			(struct plot_axis){ "Peak, as a multiple of the mean", NULL, false });
	for (size_t i = 0; i < count; i++) {
		point_list points AUTO_VEC = points_of(injection, controls[i]);

		vec_each(point, &points)
			plot_value(
				plot_curve(plot, controls[i], CURVE_POINTS), point->injection_rate,
				point->intensity ? point->peak_bytes_per_s / injected(point) : NAN);
	}
}

static void add_gain_finding(struct view *view, const struct injection_point *point)
{
	double factor =
		(point->task_bytes_per_s + point->bytes_per_s.value) / point->alone_bytes_per_s;

	if (isfinite(factor))
		string_list_addf(
			&view->findings,
			"That gains %s, for a total of %.2f times the bandwidth of the task alone.",
			injected_text(point).text, factor);
	else
		string_list_addf(&view->findings,
				 "That gains %s, which would go unused if the task ran alone.",
				 injected_text(point).text);
}

static void add_verdict_findings(struct view *view, const struct injection_result *injection)
{
	const struct injection_point *checked = NULL;
	struct label bound = intensity_text(injection->max_slowdown);

	vec_each(point, &injection->points) {
		if (equals(point->stage, "check") &&
		    fabs(point->intensity / injection->safe_intensity - 1) < 1e-3)
			checked = point;
	}
	if (!checked) {
		string_list_addf(
			&view->findings,
			equals(injection->verdict, "none") ?
				"No intensity is safe: even the lowest breaks the bound of %s." :
				"No intensity could be shown to keep the bound of %s.",
			bound.text);
		return;
	}
	if (checked->intensity < 1)
		string_list_addf(
			&view->findings,
			"An intensity of %s keeps the bound of %s, at an injection rate of %s.",
			intensity_text(checked->intensity).text, bound.text,
			format_percent(checked->injection_rate, false).text);
	else
		string_list_addf(&view->findings, "Even full intensity keeps the bound of %s.",
				 bound.text);
	add_gain_finding(view, checked);
	string_list_addf(&view->findings,
			 "In %s, the slowdown was %s, and %s of them kept the bound.",
			 text_count((size_t)checked->samples, "fresh run").text,
			 format_percent(checked->slowdown.value, true).text,
			 format_percent(checked->kept, false).text);
}

static void add_sweep_findings(struct view *view, const struct injection_result *injection)
{
	const struct injection_point *last = injection->points.at, *broken = NULL;
	bool searched = false, bounded = false;

	vec_each(point, &injection->points) {
		if (!equals(point->control, injection->points.at->control))
			break;
		last = point;
		searched |= equals(point->stage, "search");
		bounded |= isfinite(point->slowdown.low);
		broken = broken ?: point->slowdown.low > injection->max_slowdown ? point : NULL;
	}
	if (searched)
		string_list_addf(&view->findings,
				 "The search ended before it had found a safe intensity.");
	string_list_addf(&view->findings,
			 "An intensity of %s injects %s, and the runtime changes by %s.",
			 intensity_text(last->intensity).text, injected_text(last).text,
			 format_percent(last->slowdown.value, true).text);
	if (broken)
		string_list_addf(
			&view->findings,
			"The first point that significantly exceeds the bound of %s has an "
			"injection rate of %s.",
			intensity_text(injection->max_slowdown).text,
			format_percent(broken->injection_rate, false).text);
	else if (bounded && !searched)
		string_list_addf(&view->findings, "No point significantly exceeds the bound of %s.",
				 intensity_text(injection->max_slowdown).text);
}

static void add_evenness_findings(struct view *view, const struct injection_result *injection)
{
	const struct injection_point *nearest[2] = { injection->points.at, injection->points.at };

	vec_each(point, &injection->points) {
		const struct injection_point **own =
			&nearest[!equals(point->control, injection->points.at->control)];

		if (fabs(log(point->injection_rate / COMPARED_RATE)) <
		    fabs(log((*own)->injection_rate / COMPARED_RATE)))
			*own = point;
	}
	for (int i = 0; i < 2; i++) {
		double factor = nearest[i]->peak_bytes_per_s / injected(nearest[i]);

		if (isfinite(factor) && isfinite(injection->window_ns))
			string_list_addf(
				&view->findings,
				"Under %s control at a rate of %s, the peak bandwidth over "
				"%s is %.1f times the mean.",
				nearest[i]->control,
				format_percent(nearest[i]->injection_rate, false).text,
				text_duration(injection->window_ns).text, factor);
	}
}

static void add_steering(struct view *view, const struct injection_result *injection)
{
	const struct injection_point *all = injection->points.at;
	struct plot_axis time = { "Time", "s", false };
	struct plot *plot = plot_add(&view->plots, view->heading, time,
				     (struct plot_axis){ "Runtime of a call", "s", false });

	vec_each(sample, &injection->timeline) {
		plot_value(plot_curve(plot, "mean", CURVE_LINE), sample->time_ns / 1e9,
			   sample->runtime_ns / 1e9);
		plot_value(plot_curve(plot, "limit", CURVE_GUIDE), sample->time_ns / 1e9,
			   sample->limit_ns / 1e9);
	}
	plot = plot_add(&view->plots, "Bandwidth that the closed loop allowed", time,
			plot_rate_axis("Injected", !counts_events(injection), false));
	vec_each(sample, &injection->timeline)
		plot_value(plot_curve(plot, "", CURVE_LINE), sample->time_ns / 1e9, sample->per_s);
	string_list_addf(&view->findings, "%s%s of %s kept the bound of %s.",
			 equals(injection->verdict, "missed") ? "The loop missed its goal: only " :
								"",
			 format_percent(all->kept, false).text,
			 text_count((size_t)all->samples, "call").text,
			 intensity_text(injection->max_slowdown).text);
	string_list_addf(&view->findings, "Beside them, %s %s on average.",
			 injection->best_effort ? "the best-effort command reached" :
						  "the injectors moved",
			 injected_text(all).text);
	add_table(view, injection, all->control);
}

static void add_method(struct view *view, const struct injection_result *injection)
{
	const char *cpus = injection->injector_cpus ?: "?", *plural = strchr(cpus, ',') ? "s" : "";

	if (injection->best_effort)
		string_list_addf(&view->notes, "Best-effort command on core%s %s: %s", plural, cpus,
				 injection->best_effort);
	else if (injection->injector_op)
		string_list_addf(&view->notes, "The injectors do %s %s on core%s %s.",
				 injection->injector_pattern ?: "", injection->injector_op, plural,
				 cpus);
	if (injection->background)
		string_list_addf(&view->notes, "Background command: %s", injection->background);
	if (injection->accesses >= 1)
		string_list_addf(&view->notes,
				 "A voluntary intensity is A / (A + C), for A = %.0f accesses "
				 "followed by C idle instructions.",
				 injection->accesses);
	if (isfinite(injection->period_ns))
		string_list_addf(
			&view->notes,
			"A regulated intensity is the budget's share of full speed, in each %s; "
			"the source is %s.",
			text_duration(injection->period_ns).text, injection->source ?: "unknown");
	if (injection->statistic && isfinite(injection->cpu))
		string_list_addf(&view->notes, "Runtimes are %s of the runs, on core %.0f.",
				 injection->statistic, injection->cpu);
	if (injection->verdict)
		string_list_addf(&view->notes,
				 "Each search and check point is compared with its own "
				 "runs of the task alone.");
}

static char *heading_of(const struct injection_result *injection)
{
	const struct target_record *target = &injection->head.target;
	const char *what = injection->timeline.count ? "Steered injection" : "Injection";

	if (target->program)
		return xasprintf("%s beside %s in %s", what, target->function ?: "a function",
				 text_basename(target->program));
	if (!isfinite(injection->phase_bytes))
		return xstrdup(what);
	return xasprintf("%s beside %s memory phases of %s", what, injection->pattern ?: "the",
			 text_size(injection->phase_bytes).text);
}

void inject_describe(struct view *view, const struct result *head)
{
	const struct injection_result *injection = (const struct injection_result *)head;

	view->title = "Injection";
	view->heading = heading_of(injection);
	add_method(view, injection);
	if (injection->timeline.count) {
		add_steering(view, injection);
		return;
	}
	if (isfinite(injection->safe_intensity))
		add_verdict_findings(view, injection);
	else
		add_sweep_findings(view, injection);
	if (has_two_controls(injection))
		add_evenness_findings(view, injection);
	add_stacked_plot(view, injection);
	add_curves(view, injection);
}
