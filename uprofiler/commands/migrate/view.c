/* The view of a result of migrate. Its plot is in plots.c. */
#include <inttypes.h>

#include "commands/migrate/result.h"

#define NAME_WIDTH 90
#define DEFAULT_OBJECTS 5U

static void add_row(struct table *table, const struct migrate_result *result,
		    const struct scenario_record *scenario)
{
	AUTO_FREE char *name = scenario_name(scenario);

	table_name(table, name, NAME_WIDTH);
	table_cell(table, (double)scenario->stressor_bytes, "%s%s%s",
		   scenario->stressor_bytes ? text_size((double)scenario->stressor_bytes).text :
		   scenario->interfered	    ? "" :
					      "none",
		   scenario->stressor_bytes && result->neighbor ? ", " : "",
		   scenario->interfered && result->neighbor ? "neighbor" : "");
	table_time_estimate(table, scenario->runtime_ns);
	table_value(table, scenario->median_ns, text_duration);
	table_value(table, scenario->p99_ns, text_duration);
	table_time_estimate(table, scenario->max_ns);
	table_percent(table, scenario->change.value, true);
	table_name(table, scenario->significant ? "*" : "", 0);
	if (scenario->unmoved_pages)
		table_cell(table, NAN, "(%" PRId64 " unmoved)", scenario->unmoved_pages);
	else
		table_name(table, "", 0);
}

static void add_table(struct view *view, const struct migrate_result *result)
{
	struct table *table = table_add(&view->tables, "Scenarios");

	TABLE_HEADINGS(table, "placement", result->neighbor ? "#beside" : "#stressors", "#mean",
		       "#95% interval", "#median", "#99th pct.", "#worst", "#95% interval",
		       "#change", "", "");
	for (int interfered = 0; interfered <= 1; interfered++) {
		vec_each(scenario, &result->scenarios) {
			if (scenario->interfered == interfered)
				add_row(table, result, scenario);
		}
	}
}

static void add_hurt_objects(struct view *view, const struct migrate_result *result)
{
	const struct object_record *top = result->objects.at;

	if (!top->significant) {
		string_list_addf(
			&view->details,
			"No object is measurably slower for having been evicted before the call.");
		return;
	}

	struct table *table = table_add(
		&view->tables,
		"Objects, by the time that each adds because it was evicted before the call");

	string_list_addf(&view->findings, "It hurts most through %s, which adds %s.", top->name,
			 text_duration(top->cold_cost_ns.value).text);
	TABLE_HEADINGS(table, "#time added", "#95% interval", "#pages", "region", "object");
	for (size_t i = 0;
	     i < view_rows(view, DEFAULT_OBJECTS, result->objects.count) && top[i].significant;
	     i++) {
		AUTO_FREE char *label = object_record_label(&top[i]);

		table_time_estimate(table, top[i].cold_cost_ns);
		table_count(table, top[i].pages);
		table_name(table, region_names[top[i].region], 0);
		table_name(table, label, NAME_WIDTH);
	}
}

static void add_placement_options(struct view *view, const struct migrate_result *result)
{
	static const char *const sweeps[] = { NULL, "--sweep", "--sweep-colors", "--sweep-size" };
	const struct scenario_record *last = &result->scenarios.at[result->scenarios.count - 1];
	AUTO_FREE char *top = xasprintf("%" PRId64, last->pages);
	AUTO_FREE char *budget = xasprintf("%" PRId64, result->budget_bytes);

	view_add_option(view, "--top",
			result->method.pool && !result->candidates.count ? top : NULL);
	view_add_option(view, "--budget", result->budget_bytes ? budget : NULL);
	view_add_option(view, "--neighbor", result->neighbor);
	string_list_add(&view->command,
			(char *[]){ result->shares_core ? "--share-core" : NULL, NULL });
	if (result->stressor_op) {
		AUTO_FREE char *stress = xasprintf("%s:%" PRId64 "Kx%" PRId64, result->stressor_op,
						   last->stressor_bytes >> 10, result->stressors);

		view_add_option(view, "--interfere", stress);
	}
	vec_each(scenario, &result->scenarios) {
		/*
		 * Only --interfere-pool gives such a scenario. The stressors' memory in other
		 * scenarios may just have been kept out of the pool's colors.
		 */
		if (strcmp(scenario->moved ?: "", "stressors") == 0) {
			view_add_option(view, "--interfere-pool", scenario->pool);
			break;
		}
	}
	string_list_add(&view->command, (char *[]){ (char *)sweeps[result_sweep(result)], NULL });
}

void migrate_describe(struct view *view, const struct result *head)
{
	const struct migrate_result *result = (const struct migrate_result *)head;

	view->title = "Placement";
	method_describe_target(view, head, &result->method);
	method_add_options(view, &result->method, NULL, NULL);
	add_placement_options(view, result);
	string_list_add(&view->findings, (char *[]){ result->summary, NULL });
	migrate_add_plan(view, result);
	add_table(view, result);
	if (result->objects.count)
		add_hurt_objects(view, result);
	migrate_add_plot(view, result);
	string_list_addf(&view->notes, "Each placement is compared with none under the same "
				       "stressors, and stressors alone with an undisturbed call.");
	string_list_addf(&view->notes, "* marks a significant change.");
	if (result->candidates.count)
		string_list_addf(&view->notes, "%s, each %s.", view->effort.text,
				 result->method.pid ? "a period of the running process" :
						      "a new launch of the program");
	else
		method_add_note(view, &result->method, "");
	unmoved_describe(&result->unmoved, &view->verbose_lines);
}
