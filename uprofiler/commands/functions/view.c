/* The view of a list of functions. */
#include <inttypes.h>
#include <sys/param.h>

#include "commands/functions/result.h"
#include "render/shell_quote.h"

#define DEFAULT_ROWS 20
#define PLOTTED_FUNCTIONS 20U
#define NAME_WIDTH 60

static const char *program_of(const struct function_list *list)
{
	return list->head.target.program ?: "unknown";
}

/* Adds the words that name the program or the process, and then @function unless it is NULL. */
static void add_target_words(string_list *words, const struct function_list *list,
			     const char *function)
{
	if (list->then)
		string_list_addf(words, "--then=%s", list->then);
	if (list->pid) {
		string_list_addf(words, "-p");
		string_list_addf(words, "%" PRId64, list->pid);
	} else {
		string_list_addf(words, "%s", program_of(list));
	}
	if (function)
		string_list_addf(words, "%s", function);
}

static void add_next_command(struct view *view, const struct function_list *list)
{
	CLEANUP(string_list_deinit) string_list words = { 0 };

	if (!list->suggested_function)
		string_list_addf(&view->findings,
				 "No function was seen to be called and to return.");
	/* Without a function, profile measures the whole run of a program that ends. */
	if (!list->suggested_function && (list->pid || list->then))
		return;
	string_list_add(&words, (char *[]){ "bbprof", "profile", NULL });
	add_target_words(&words, list, list->suggested_function);
	if (list->head.target.args.count)
		string_list_addf(&words, "--");
	vec_each(arg, &list->head.target.args)
		string_list_addf(&words, "%s", *arg);
	string_list_addf(&view->findings, "To see which memory the time depends on, run next:");
	vec_push(&view->findings, shell_quote(&words));
}

static void add_suggested(struct view *view, const struct function_list *list)
{
	vec_each(function, &list->functions) {
		if (strcmp(function->name, list->suggested_function ?: "") != 0)
			continue;

		AUTO_FREE char *calls = xasprintf(", in calls of about %s",
						  text_duration(function->runtime_ns).text);

		string_list_addf(&view->findings, "%s takes %s of the CPU time%s.", function->name,
				 format_percent(function->share, false).text,
				 function->calls > 1 && isfinite(function->runtime_ns) ? calls :
											 "");
	}
}

static struct label format_calls(double calls)
{
	struct label label;

	if (calls >= 1000)
		return text_amount(calls);
	snprintf(label.text, sizeof(label.text), "%.0f", calls);
	return label;
}

static void add_table(struct view *view, const struct function_list *list)
{
	struct table *table = table_add(&view->tables, "Functions");
	size_t rows = view_rows(view, DEFAULT_ROWS, list->functions.count);

	table->total_rows = list->functions.count;
	TABLE_HEADINGS(table, "#share", "", "#self", "#calls", "#per call", "function");
	for (size_t i = 0; i < rows; i++) {
		const struct function_record *function = &list->functions.at[i];

		table_percent(table, function->share, false);
		table_bar(table, function->share);
		table_percent(table, function->self_share, false);
		table_value(table, function->calls, format_calls);
		table_value(table, function->runtime_ns, text_duration);
		/* A name that is cut short would not be valid as FUNCTION. */
		table_name(table, function->name, SIZE_MAX);
	}
}

static void add_plot(struct view *view, const struct function_list *list)
{
	struct plot *plot =
		view_add_plot(view, "time by function", (struct plot_axis){ .name = "" },
			      (struct plot_axis){ .name = "Share of the CPU time", .unit = "%" });

	plot->horizontal = true;
	for (size_t i = 0; i < MIN(list->functions.count, PLOTTED_FUNCTIONS); i++) {
		const struct function_record *function = &list->functions.at[i];
		AUTO_FREE char *name = text_fit(function->name, NAME_WIDTH);
		double position = category_add(&plot->x_categories, name, NULL);

		plot_value(plot_curve(plot, "with callees", CURVE_BARS), position, function->share);
		plot_value(plot_curve(plot, "self", CURVE_BARS), position, function->self_share);
	}
}

void function_list_describe(struct view *view, const struct result *result)
{
	const struct function_list *list = (const struct function_list *)result;
	const char *program = text_basename(program_of(list));

	view->title = "Functions";
	view->subject = list->pid ? xasprintf("%s (process %" PRId64 ")", program, list->pid) :
				    xstrdup(program);
	view->heading =
		xasprintf("%s: %s of CPU time in %s", view->subject,
			  text_duration(list->cpu_ns).text, text_duration(list->elapsed_ns).text);
	view->effort = text_count(list->samples, "sample");
	add_target_words(&view->command, list, NULL);
	add_suggested(view, list);
	add_next_command(view, list);
	add_table(view, list);
	add_plot(view, list);
	string_list_addf(&view->notes,
			 "These are estimates, from %s of the stacks and some timed calls. A share "
			 "includes the callees.",
			 view->effort.text);
	if (list->pid && isfinite(list->longest_pause_ns))
		string_list_addf(&view->notes, "The longest pause of a thread was %s.",
				 text_duration(list->longest_pause_ns).text);
}
