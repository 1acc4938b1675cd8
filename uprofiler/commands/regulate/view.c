/* What regulation achieved, and its experiments. */
#include <math.h>

#include "render/view.h"

#define MOST_CURVES 16
/* Below this share of the budget, subjects that mostly ran went at their own pace. */
#define HELD_SHARE 0.75

static bool counts_bytes(const struct regulation_result *regulation)
{
	return strcmp(regulation->unit, "events") != 0;
}

static struct label rate_text(const struct regulation_result *regulation, double per_s)
{
	return view_rate(per_s, counts_bytes(regulation));
}

static struct graph_axis rate_axis(const struct regulation_result *regulation, const char *name,
				   bool logarithmic)
{
	return view_rate_axis(name, counts_bytes(regulation), logarithmic);
}

static void put_rate(struct grid *grid, const struct regulation_result *regulation, double per_s)
{
	grid_cell(grid, per_s, "%s", rate_text(regulation, per_s).text);
}

static struct label subject_name(const struct regulation_subject *subject)
{
	struct label label;

	if (isfinite(subject->cpu))
		snprintf(label.text, sizeof(label.text), "%.16s%score %.0f", subject->op ?: "",
			 subject->op ? " on " : "", subject->cpu);
	else
		snprintf(label.text, sizeof(label.text), "process %.0f", fmax(subject->pid, 0));
	return label;
}

static void add_timeline(struct view *view, const struct regulation_result *regulation)
{
	struct graph *graph =
		graph_add(&view->graphs, view->heading, (struct graph_axis){ "Time", "s", false },
			  rate_axis(regulation, "Achieved", false));
	double end_s = 0;

	for (size_t i = 0; i < regulation->subjects.count && i < MOST_CURVES; i++) {
		struct graph_curve *curve = graph_curve(
			graph, subject_name(&regulation->subjects.at[i]).text, STROKE_LINE);
		double start_s = 0;

		vec_each(moment, &regulation->timeline) {
			if (moment->subject != (int64_t)i)
				continue;
			graph_value(curve, start_s, moment->per_s);
			start_s = moment->time_ns / 1e9;
			graph_value(curve, start_s, moment->per_s);
		}
		end_s = fmax(end_s, start_s);
	}
	if (regulation->global_per_s > 0) {
		graph_value(graph_curve(graph, "budget of all together", STROKE_GUIDE), 0,
			    regulation->global_per_s);
		graph_value(graph_curve(graph, "budget of all together", STROKE_GUIDE), end_s,
			    regulation->global_per_s);
		return;
	}
	for (size_t i = 0; i < regulation->subjects.count && i < MOST_CURVES; i++) {
		struct graph_curve *curve = graph_curve(graph, i ? NULL : "budget", STROKE_GUIDE);

		graph_value(curve, 0, regulation->subjects.at[i].budget_per_s);
		graph_value(curve, end_s, regulation->subjects.at[i].budget_per_s);
	}
}

static void add_subjects(struct view *view, const struct regulation_result *regulation)
{
	struct grid *grid = grid_add(&view->grids, "Subjects");
	bool own = strcmp(regulation->source, "roi") != 0 && regulation->subjects.count &&
		   isfinite(regulation->subjects.at->bytes_per_s);
	double budget = 0, achieved = 0;
	bool throttled = false, was_held = false;

	grid_headings(grid, (const char *[]){ "subject", "#budget", "#achieved", "#of budget",
					      "#worst window", "#throttled", own ? "#moved" : NULL,
					      NULL });
	vec_each(subject, &regulation->subjects) {
		double share = subject->achieved_per_s / subject->budget_per_s;
		double stopped = subject->throttled_ns / regulation->runtime_ns;

		grid_cell(grid, NAN, "%s", subject_name(subject).text);
		put_rate(grid, regulation, subject->budget_per_s);
		put_rate(grid, regulation, subject->achieved_per_s);
		grid_cell(grid, share, "%s", view_percent(share, false).text);
		put_rate(grid, regulation, subject->worst_per_s);
		grid_cell(grid, stopped, "%s", view_percent(stopped, false).text);
		if (own)
			view_put_bandwidth(grid, subject->bytes_per_s);
		budget += subject->budget_per_s;
		achieved += subject->achieved_per_s;
		throttled |= subject->throttled_ns > 0;
		was_held |= stopped > 0.5;
	}
	budget = regulation->global_per_s > 0 ? regulation->global_per_s : budget;

	const char *verb = achieved < HELD_SHARE * budget && !was_held ?
				   "Throttled only now and then, at" :
				   "Held to";

	view_say(&view->findings, "%s %s%s, %s of the %sbudget%s.",
		 throttled ? verb : "Never throttled, at", rate_text(regulation, achieved).text,
		 regulation->subjects.count > 1 ? " in all" : "",
		 view_percent(achieved / budget, false).text,
		 regulation->global_per_s > 0 ? "global " : "",
		 regulation->subjects.count > 1 && !(regulation->global_per_s > 0) ? "s" : "");
	add_timeline(view, regulation);
}

static void add_accuracy(struct view *view, const struct regulation_result *regulation)
{
	struct grid *grid = grid_add(&view->grids, "Achieved against budget");
	struct graph *graph =
		graph_add(&view->graphs, view->heading, rate_axis(regulation, "Budget", true),
			  (struct graph_axis){ "Achieved, of the budget", "%", false });
	double least = NAN, most = NAN;

	grid_headings(grid, (const char *[]){ "op", "#budget", "#counted", "#moved", "#of budget",
					      "#95% interval", NULL });
	vec_each(point, &regulation->points) {
		struct estimate share = view_scaled(
			counts_bytes(regulation) ? point->bytes_per_s : point->achieved_per_s,
			1 / point->budget_per_s);

		grid_cell(grid, NAN, "%s", point->op ?: "");
		put_rate(grid, regulation, point->budget_per_s);
		put_rate(grid, regulation, point->achieved_per_s.value);
		view_put_bandwidth(grid, point->bytes_per_s.value);
		view_put_share(grid, share, false);
		if (graph->curves.count < MOST_CURVES)
			graph_point(graph_curve(graph, point->op ?: "", STROKE_POINTS),
				    point->budget_per_s, share);
		least = fmin(least, share.value);
		most = fmax(most, share.value);
	}
	vec_each(point, &regulation->points)
		graph_value(graph_curve(graph, "budget", STROKE_GUIDE), point->budget_per_s, 1);
	view_say(&view->findings, "The stressor %s %s to %s of its budget.",
		 counts_bytes(regulation) ? "moved" : "had", view_percent(least, false).text,
		 view_percent(most, false).text);
}

static struct label condition_name(const struct regulation_result *regulation,
				   const struct regulation_point *point)
{
	if (isfinite(point->budget_per_s))
		return rate_text(regulation, point->budget_per_s);
	if (isfinite(point->period_ns))
		return text_duration(point->period_ns);
	if (regulation_study(regulation) == STUDY_ISOLATION && !point->interfered)
		return (struct label){ "alone" };
	return (struct label){ "unregulated" };
}

static void conclude(struct view *view, const struct regulation_result *regulation)
{
	enum study study = regulation_study(regulation);
	const struct regulation_point *least = NULL, *most = NULL, *free = NULL;

	vec_each(point, &regulation->points) {
		double x = study == STUDY_OVERHEAD ? point->period_ns : point->budget_per_s;

		if (isnan(x) && point->interfered)
			free = point;
		if (isnan(x))
			continue;
		if (!least || point->budget_per_s < least->budget_per_s ||
		    point->period_ns < least->period_ns)
			least = point;
		if (!most || point->budget_per_s > most->budget_per_s ||
		    point->period_ns > most->period_ns)
			most = point;
	}
	if (!least)
		return;

	AUTO_FREE char *other =
		xasprintf(", and by %s with %s", view_percent(most->slowdown.value, true).text,
			  condition_name(regulation, most).text);

	view_say(&view->findings, "The %s changes by %s with a %s of %s%s.",
		 study == STUDY_ISOLATION ? "victim's runtime" : "runtime",
		 view_percent(least->slowdown.value, true).text,
		 study == STUDY_OVERHEAD ? "period" : "budget",
		 condition_name(regulation, least).text, least == most ? "" : other);
	if (free)
		view_say(&view->findings, "Beside unregulated stressors it changes by %s%s.",
			 view_percent(free->slowdown.value, true).text,
			 free->slowdown.low > 0 ? "" : ", which may be noise");
}

static void add_slowdowns(struct view *view, const struct regulation_result *regulation)
{
	enum study study = regulation_study(regulation);
	bool periods = study == STUDY_OVERHEAD;
	struct grid *grid =
		grid_add(&view->grids, "Slowdown against %s", periods ? "period" : "budget");
	struct graph *graph = graph_add(
		&view->graphs, view->heading,
		periods ? (struct graph_axis){ "Period", "s", true } :
			  rate_axis(regulation,
				    study == STUDY_ISOLATION ? "Budget of each stressor" : "Budget",
				    true),
		(struct graph_axis){ "Slowdown", "%", false });
	bool timed = isfinite(regulation->points.at->runtime_ns.value);
	double free = 0;

	grid_headings(grid, (const char *[]){ periods ? "#period" : "#budget", "#counted",
					      timed ? "#runtime" : "#moved", "#slowdown",
					      "#95% interval", NULL });
	vec_each(point, &regulation->points) {
		double x = periods ? point->period_ns / 1e9 : point->budget_per_s;

		grid_cell(grid, x, "%s", condition_name(regulation, point).text);
		put_rate(grid, regulation, point->achieved_per_s.value);
		if (timed)
			view_put_time(grid, point->runtime_ns.value);
		else
			view_put_bandwidth(grid, point->bytes_per_s.value);
		view_put_share(grid, point->slowdown, true);
		graph_point(graph_curve(graph, "regulated", STROKE_POINTS), x, point->slowdown);
		free = isnan(x) ? point->slowdown.value : free;
	}
	vec_each(point, &regulation->points)
		graph_value(graph_curve(graph, "unregulated", STROKE_GUIDE),
			    periods ? point->period_ns / 1e9 : point->budget_per_s, free);
	conclude(view, regulation);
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

	view_say(&view->methods, "By %s%s%s%s%s; the source is %s.", regulation->policy, core,
		 periodic ? " every " : "",
		 periodic ? text_duration(regulation->period_ns).text : "", limiter,
		 regulation->source);
	if (regulation->formula)
		view_say(&view->methods, "The model is %s: %s lines.", regulation->model ?: "own",
			 regulation->formula);
	if (isfinite(regulation->window_ns))
		view_say(&view->methods, "The worst window is the fullest %s.",
			 text_duration(regulation->window_ns).text);
	if (regulation->points.count)
		view_say(&view->methods, "Means of %s.",
			 text_count((size_t)regulation->points.at->samples, "run").text);
}

void view_regulation(struct view *view, const struct result *result)
{
	static const char *const headings[] = {
		[STUDY_NONE] = "Regulation of",
		[STUDY_ACCURACY] = "Achieved against budget, for",
		[STUDY_OVERHEAD] = "Overhead against period, for",
		[STUDY_SLOWDOWN] = "Slowdown against budget, for",
		[STUDY_ISOLATION] = "Isolation from regulated stressors, for",
	};
	const struct regulation_result *regulation = &result->regulation;
	enum study study = regulation_study(regulation);
	bool stressors = regulation->subjects.count && regulation->subjects.at->op;
	struct label others = text_count(regulation->subjects.count ?: 1,
					 study || stressors ? "stressor" : "core");
	bool timed = isfinite(regulation->runtime_ns);

	view->heading = xasprintf("%s %s%s%s", headings[study],
				  result->target.program ? text_basename(result->target.program) :
				  study			 ? "a stressor" :
							   others.text,
				  timed ? ", over " : "",
				  timed ? text_duration(regulation->runtime_ns).text : "");
	if (study == STUDY_NONE)
		add_subjects(view, regulation);
	else if (study == STUDY_ACCURACY)
		add_accuracy(view, regulation);
	else
		add_slowdowns(view, regulation);
	add_method(view, regulation);
}
