/* The view of a result of migrate. Its plot is in plots.c. */
#include <inttypes.h>

#include "commands/migrate/result.h"

#define NAME_WIDTH 90

static void add_row(struct table *table, const struct scenario_record *scenario)
{
	AUTO_FREE char *name = scenario_name(scenario);

	table_name(table, name, NAME_WIDTH);
	table_cell(table, (double)scenario->stressor_bytes, "%s",
		   scenario->interfered ? text_size((double)scenario->stressor_bytes).text :
					  "none");
	table_time_estimate(table, scenario->runtime_ns);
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

	TABLE_HEADINGS(table, "placement", "#stressors", "#mean", "#95% interval", "#worst",
		       "#95% interval", "#change", "", "");
	for (int interfered = 0; interfered <= 1; interfered++) {
		vec_each(scenario, &result->scenarios) {
			if (scenario->interfered == interfered)
				add_row(table, scenario);
		}
	}
}

static void add_placement_options(struct view *view, const struct migrate_result *result)
{
	static const char *const sweeps[] = { NULL, "--sweep", "--sweep-colors", "--sweep-size" };
	const struct scenario_record *last = &result->scenarios.at[result->scenarios.count - 1];
	AUTO_FREE char *top = xasprintf("%" PRId64, last->pages);

	view_add_option(view, "--top", result->method.pool ? top : NULL);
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
	add_table(view, result);
	migrate_add_plot(view, result);
	string_list_addf(&view->notes, "Each placement is compared with none under the same "
				       "stressors, and stressors alone with an undisturbed call.");
	string_list_addf(&view->notes, "* marks a significant change.");
	method_add_note(view, &result->method, "");
	unmoved_describe(&result->unmoved, &view->verbose_lines);
}
