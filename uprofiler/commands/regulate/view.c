/* Builds the tables, plots and findings for a result of "bbprof regulate". */
#include <math.h>

#include "commands/regulate/result.h"

#define MAX_CURVES 16
/* Subjects that mostly ran, and stayed below this share of the budget, are not called "held". */
#define HELD_SHARE 0.75

static bool counts_bytes(const struct regulation_result *regulation)
{
	return strcmp(regulation->unit, "events") != 0;
}

static struct label rate_text(const struct regulation_result *regulation, double per_s)
{
	const char *source = regulation->source ?: "";
	struct label label;

	/* These events count nanoseconds of processor time. */
	if (!isfinite(per_s) || (!strstr(source, "task-clock") && !strstr(source, "cpu-clock")))
		return format_rate(per_s, counts_bytes(regulation));
	snprintf(label.text, sizeof(label.text), "%.1f%% of a core", per_s / 1e7);
	return label;
}

static struct plot_axis rate_axis(const struct regulation_result *regulation, const char *name,
				  bool logarithmic)
{
	return plot_rate_axis(name, counts_bytes(regulation), logarithmic);
}

static void put_rate(struct table *table, const struct regulation_result *regulation, double per_s)
{
	table_cell(table, per_s, "%s", rate_text(regulation, per_s).text);
}

static struct label subject_name(const struct regulation_result *regulation,
				 const struct regulation_subject *subject)
{
	struct label label;

	if (isfinite(subject->cpu))
		snprintf(label.text, sizeof(label.text), "%.16s%score %.0f", subject->op ?: "",
			 subject->op ? " on " : "", subject->cpu);
	else if (regulation->cgroup)
		snprintf(label.text, sizeof(label.text), "control group");
	else
		snprintf(label.text, sizeof(label.text), "process %.0f", fmax(subject->pid, 0));
	return label;
}

static void add_timeline(struct view *view, const struct regulation_result *regulation)
{
	struct plot *plot =
		plot_add(&view->plots, view->heading, (struct plot_axis){ "Time", "s", false },
			 rate_axis(regulation, "Achieved", false));
	double end_s = 0;

	for (size_t i = 0; i < regulation->subjects.count && i < MAX_CURVES; i++) {
		struct plot_curve *curve =
			plot_curve(plot, subject_name(regulation, &regulation->subjects.at[i]).text,
				   CURVE_LINE);
		double start_s = 0;

		vec_each(sample, &regulation->timeline) {
			if (sample->subject != (int64_t)i)
				continue;
			plot_value(curve, start_s, sample->per_s);
			start_s = sample->time_ns / 1e9;
			plot_value(curve, start_s, sample->per_s);
		}
		end_s = fmax(end_s, start_s);
	}
	if (regulation->global_per_s > 0) {
		plot_value(plot_curve(plot, "budget of all together", CURVE_GUIDE), 0,
			   regulation->global_per_s);
		plot_value(plot_curve(plot, "budget of all together", CURVE_GUIDE), end_s,
			   regulation->global_per_s);
		return;
	}
	for (size_t i = 0; i < regulation->subjects.count && i < MAX_CURVES; i++) {
		struct plot_curve *curve = plot_curve(plot, i ? NULL : "budget", CURVE_GUIDE);

		plot_value(curve, 0, regulation->subjects.at[i].budget_per_s);
		plot_value(curve, end_s, regulation->subjects.at[i].budget_per_s);
	}
}

static void add_subjects(struct view *view, const struct regulation_result *regulation)
{
	struct table *table = table_add(&view->tables, "Subjects");
	bool has_own_count = strcmp(regulation->source, "roi") != 0 && regulation->subjects.count &&
			     isfinite(regulation->subjects.at->bytes_per_s);
	double budget = 0, achieved = 0;
	bool throttled = false, mostly_throttled = false;

	table_headings(table, (const char *[]){ "subject", "#budget", "#achieved", "#of budget",
						"#worst window", "#throttled",
						has_own_count ? "#moved" : NULL, NULL });
	vec_each(subject, &regulation->subjects) {
		double share = subject->achieved_per_s / subject->budget_per_s;
		double stopped = subject->throttled_ns / regulation->runtime_ns;

		table_cell(table, NAN, "%s", subject_name(regulation, subject).text);
		put_rate(table, regulation, subject->budget_per_s);
		put_rate(table, regulation, subject->achieved_per_s);
		table_percent(table, share, false);
		put_rate(table, regulation, subject->worst_per_s);
		table_percent(table, stopped, false);
		if (has_own_count)
			table_value(table, subject->bytes_per_s, text_rate);
		budget += subject->budget_per_s;
		achieved += subject->achieved_per_s;
		throttled |= subject->throttled_ns > 0;
		mostly_throttled |= stopped > 0.5;
	}
	budget = regulation->global_per_s > 0 ? regulation->global_per_s : budget;

	const char *verb = achieved < HELD_SHARE * budget && !mostly_throttled ?
				   "Throttled only now and then, at" :
				   "Held to";

	string_list_addf(
		&view->findings, "%s %s%s, %s of the %sbudget%s.",
		throttled ? verb : "Never throttled, at", rate_text(regulation, achieved).text,
		regulation->subjects.count > 1 ? " in all" : "",
		format_percent(achieved / budget, false).text,
		regulation->global_per_s > 0 ? "global " : "",
		regulation->subjects.count > 1 && !(regulation->global_per_s > 0) ? "s" : "");
	if (throttled && regulation->subjects.count == 1 && regulation->subjects.at->pid > 0)
		string_list_addf(&view->details,
				 "The program was stopped for %s and ran for %s. It runs slower "
				 "after each stop, so it may need less than that without a budget.",
				 text_duration(regulation->subjects.at->throttled_ns).text,
				 text_duration(fmax(regulation->runtime_ns -
							    regulation->subjects.at->throttled_ns,
						    0))
					 .text);
	add_timeline(view, regulation);
}

static void add_accuracy(struct view *view, const struct regulation_result *regulation)
{
	struct table *table = table_add(&view->tables, "Achieved against budget");
	struct plot *plot =
		plot_add(&view->plots, view->heading, rate_axis(regulation, "Budget", true),
			 (struct plot_axis){ "Achieved, of the budget", "%", false });
	double min = NAN, max = NAN;

	table_headings(table, (const char *[]){ "op", "#budget", "#counted", "#moved", "#of budget",
						"#95% interval", NULL });
	vec_each(point, &regulation->points) {
		struct estimate share = estimate_scale(
			counts_bytes(regulation) ? point->bytes_per_s : point->achieved_per_s,
			1 / point->budget_per_s);

		table_cell(table, NAN, "%s", point->op ?: "");
		put_rate(table, regulation, point->budget_per_s);
		put_rate(table, regulation, point->achieved_per_s.value);
		table_value(table, point->bytes_per_s.value, text_rate);
		table_percent_estimate(table, share, false);
		if (plot->curves.count < MAX_CURVES)
			plot_point(plot_curve(plot, point->op ?: "", CURVE_POINTS),
				   point->budget_per_s, share);
		min = fmin(min, share.value);
		max = fmax(max, share.value);
	}
	vec_each(point, &regulation->points)
		plot_value(plot_curve(plot, "budget", CURVE_GUIDE), point->budget_per_s, 1);
	string_list_addf(&view->findings, "The stressor %s %s to %s of its budget.",
			 counts_bytes(regulation) ? "moved" : "used",
			 format_percent(min, false).text, format_percent(max, false).text);
}

static struct label condition_name(const struct regulation_result *regulation,
				   const struct regulation_point *point)
{
	if (isfinite(point->budget_per_s))
		return rate_text(regulation, point->budget_per_s);
	if (isfinite(point->period_ns))
		return text_duration(point->period_ns);
	if (regulation_experiment(regulation) == REGULATE_EXPERIMENT_ISOLATION &&
	    !point->interfered)
		return (struct label){ "alone" };
	return (struct label){ "unregulated" };
}

static void add_slowdown_findings(struct view *view, const struct regulation_result *regulation)
{
	enum regulate_experiment experiment = regulation_experiment(regulation);
	const struct regulation_point *min = NULL, *max = NULL, *unregulated = NULL;

	vec_each(point, &regulation->points) {
		double x = experiment == REGULATE_EXPERIMENT_OVERHEAD ? point->period_ns :
									point->budget_per_s;

		if (isnan(x) && point->interfered)
			unregulated = point;
		if (isnan(x))
			continue;
		if (!min || point->budget_per_s < min->budget_per_s ||
		    point->period_ns < min->period_ns)
			min = point;
		if (!max || point->budget_per_s > max->budget_per_s ||
		    point->period_ns > max->period_ns)
			max = point;
	}
	if (!min)
		return;

	AUTO_FREE char *other =
		xasprintf(", and by %s with %s", format_percent(max->slowdown.value, true).text,
			  condition_name(regulation, max).text);

	string_list_addf(&view->findings, "The %s changes by %s with a %s of %s%s.",
			 experiment == REGULATE_EXPERIMENT_ISOLATION ? "program's runtime" :
								       "runtime",
			 format_percent(min->slowdown.value, true).text,
			 experiment == REGULATE_EXPERIMENT_OVERHEAD ? "period" : "budget",
			 condition_name(regulation, min).text, min == max ? "" : other);
	if (unregulated)
		string_list_addf(&view->findings,
				 "Beside unregulated stressors it changes by %s%s.",
				 format_percent(unregulated->slowdown.value, true).text,
				 unregulated->slowdown.low > 0 ? "" : ", which may be noise");
}

static void add_slowdowns(struct view *view, const struct regulation_result *regulation)
{
	enum regulate_experiment experiment = regulation_experiment(regulation);
	bool periods = experiment == REGULATE_EXPERIMENT_OVERHEAD;
	struct table *table =
		table_add(&view->tables, "Slowdown against %s", periods ? "period" : "budget");
	struct plot *plot =
		plot_add(&view->plots, view->heading,
			 periods ? (struct plot_axis){ "Period", "s", true } :
				   rate_axis(regulation,
					     experiment == REGULATE_EXPERIMENT_ISOLATION ?
						     "Budget of each stressor" :
						     "Budget",
					     true),
			 (struct plot_axis){ "Slowdown", "%", false });
	bool timed = isfinite(regulation->points.at->runtime_ns.value);
	double unregulated = 0;

	table_headings(table, (const char *[]){ periods ? "#period" : "#budget", "#counted",
						timed ? "#runtime" : "#moved", "#slowdown",
						"#95% interval", NULL });
	vec_each(point, &regulation->points) {
		double x = periods ? point->period_ns / 1e9 : point->budget_per_s;

		table_cell(table, x, "%s", condition_name(regulation, point).text);
		put_rate(table, regulation, point->achieved_per_s.value);
		if (timed)
			table_value(table, point->runtime_ns.value, text_duration);
		else
			table_value(table, point->bytes_per_s.value, text_rate);
		table_percent_estimate(table, point->slowdown, true);
		plot_point(plot_curve(plot, "regulated", CURVE_POINTS), x, point->slowdown);
		unregulated = isnan(x) ? point->slowdown.value : unregulated;
	}
	vec_each(point, &regulation->points)
		plot_value(plot_curve(plot, "unregulated", CURVE_GUIDE),
			   periods ? point->period_ns / 1e9 : point->budget_per_s, unregulated);
	add_slowdown_findings(view, regulation);
}

static void add_method(struct view *view, const struct regulation_result *regulation)
{
	bool periodic = isfinite(regulation->period_ns), bursts = isfinite(regulation->burst_ns);
	AUTO_FREE char *limiter =
		bursts ? xasprintf(", with a %s of %s", regulation->limiter ?: "burst",
				   text_duration(regulation->burst_ns).text) :
			 xstrdup("");
	AUTO_FREE char *core = isfinite(regulation->regulator_cpu) ?
				       xasprintf(" on core %.0f", regulation->regulator_cpu) :
				       xstrdup("");

	string_list_addf(&view->notes, "Regulated by %s%s%s%s%s; the source is %s.",
			 regulation->policy, core, periodic ? " every " : "",
			 periodic ? text_duration(regulation->period_ns).text : "", limiter,
			 regulation->source);
	if (regulation->formula)
		string_list_addf(&view->notes, "The model is %s: %s lines.",
				 regulation->model ?: "own", regulation->formula);
	if (isfinite(regulation->window_ns))
		string_list_addf(&view->notes, "The worst window is the %s with the highest rate.",
				 text_duration(regulation->window_ns).text);
	if (regulation->points.count)
		string_list_addf(&view->notes, "Means of %s.",
				 text_count((size_t)regulation->points.at->samples, "run").text);
}

void regulate_describe(struct view *view, const struct result *head)
{
	static const char *const headings[] = {
		[REGULATE_EXPERIMENT_NONE] = "Regulation of",
		[REGULATE_EXPERIMENT_ACCURACY] = "Achieved against budget, for",
		[REGULATE_EXPERIMENT_OVERHEAD] = "Overhead against period, for",
		[REGULATE_EXPERIMENT_SLOWDOWN] = "Slowdown against budget, for",
		[REGULATE_EXPERIMENT_ISOLATION] = "Isolation from regulated stressors, for",
	};
	const struct regulation_result *regulation = (const struct regulation_result *)head;
	enum regulate_experiment experiment = regulation_experiment(regulation);
	bool stressors = regulation->subjects.count && regulation->subjects.at->op;
	struct label others = text_count(regulation->subjects.count ?: 1,
					 experiment || stressors ? "stressor" : "core");
	bool timed = isfinite(regulation->runtime_ns);
	const char *path = head->target.program ?: regulation->cgroup;

	view->title = "Regulation";
	view->heading = xasprintf("%s %s%s%s", headings[experiment],
				  path	     ? text_basename(path) :
				  experiment ? "a stressor" :
					       others.text,
				  timed ? ", over " : "",
				  timed ? text_duration(regulation->runtime_ns).text : "");
	if (experiment == REGULATE_EXPERIMENT_NONE)
		add_subjects(view, regulation);
	else if (experiment == REGULATE_EXPERIMENT_ACCURACY)
		add_accuracy(view, regulation);
	else
		add_slowdowns(view, regulation);
	add_method(view, regulation);
}
