#include "commands/migrate/result.h"

#include "util/parse.h"

const char *const sweep_names[] = { "none", "pages", "colors", "size", NULL };

static bool has_quantiles(const void *scenario)
{
	return ((const struct scenario_record *)scenario)->median_ns > 0;
}

static bool has_objects(const void *scenario)
{
	return ((const struct scenario_record *)scenario)->objects;
}

#define RECORD struct scenario_record
static const struct field scenario_schema[] = {
	REQUIRED("pages", pages, COUNT),
	OPTIONAL("pool", pool, TEXT, 0),
	OPTIONAL("interfered", interfered, BOOL, false),
	REQUIRED("runtime_ns", runtime_ns.value, WHOLE),
	OPTIONAL("runtime_low_ns", runtime_ns.low, WHOLE, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, WHOLE, NAN),
	REQUIRED("max_ns", max_ns.value, WHOLE),
	OPTIONAL("max_low_ns", max_ns.low, WHOLE, NAN),
	OPTIONAL("max_high_ns", max_ns.high, WHOLE, NAN),
	OPTIONAL("change", change.value, REAL, NAN),
	OPTIONAL("change_low", change.low, REAL, NAN),
	OPTIONAL("change_high", change.high, REAL, NAN),
	OPTIONAL("significant", significant, BOOL, false),
	OPTIONAL("moved", moved, TEXT_OR_NULL, 0),
	OPTIONAL("rest", rest, TEXT_OR_NULL, 0),
	OPTIONAL("interfere_pool", interfere_pool, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_bytes", stressor_bytes, COUNT, 0),
	OPTIONAL("colors", colors, COUNT, 0),
	OPTIONAL("unmoved_pages", unmoved_pages, COUNT, 0),
	OPTIONAL("samples", samples, COUNT, 0),
	OPTIONAL("median_ns", median_ns, WHOLE, NAN, .omitted_unless = has_quantiles),
	OPTIONAL("p99_ns", p99_ns, WHOLE, NAN, .omitted_unless = has_quantiles),
	OPTIONAL("objects", objects, COUNT, 0, .omitted_unless = has_objects),
	{ 0 },
};
#undef RECORD

#define RECORD struct gain_record
static const struct field gain_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("bytes", bytes, COUNT, 0),
	SPEEDUP_FIELDS,
	OPTIONAL("chosen", chosen, BOOL, false),
	{ 0 },
};
#undef RECORD

#define RECORD struct candidate_record
static const struct field candidate_schema[] = {
	REQUIRED("pool", pool, TEXT),
	OPTIONAL("rest", rest, TEXT_OR_NULL, 0),
	SPEEDUP_FIELDS,
	OPTIONAL("obstacle", obstacle, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

static bool knows_plans(const void *result)
{
	return ((const struct migrate_result *)result)->plan_summary ||
	       ((const struct migrate_result *)result)->plan.pool;
}

static bool has_plan(const void *result)
{
	return ((const struct migrate_result *)result)->plan.pool;
}

static const char *check_scenario(const void *scenario)
{
	return ((const struct scenario_record *)scenario)->runtime_ns.value > 0 ? NULL :
										  "runtime_ns";
}

#define RECORD struct migrate_result
static const struct field migrate_schema[] = {
	METHOD_HEADER,
	OPTIONAL("verdict", verdict, TEXT_OR_NULL, 0),
	OPTIONAL("summary", summary, TEXT_OR_NULL, 0),
	OPTIONAL("sweep", sweep, TEXT_OR_NULL, 0),
	OPTIONAL("stressor_op", stressor_op, TEXT_OR_NULL, 0),
	OPTIONAL("stressors", stressors, COUNT, 0),
	OPTIONAL("color_conflict", color_conflict, TEXT_OR_NULL, 0),
	OPTIONAL("neighbor", neighbor, TEXT_OR_NULL, 0, .omitted_unless = knows_plans),
	OPTIONAL("shares_core", shares_core, BOOL, false, .omitted_unless = knows_plans),
	OPTIONAL("budget_bytes", budget_bytes, COUNT, 0, .omitted_unless = knows_plans),
	OPTIONAL("plan_summary", plan_summary, TEXT_OR_NULL, 0, .omitted_unless = knows_plans),
	OBJECT("plan", plan, plan_schema, .omitted_unless = knows_plans, .null_unless = has_plan),
	LIST("candidates", candidates, candidate_schema, .omitted_if_empty = true),
	LIST("huge_objects", gains, gain_schema, .omitted_if_empty = true),
	LIST("objects", objects, object_schema, .omitted_if_empty = true),
	LIST("points", scenarios, scenario_schema, .is_main = true, .check = check_scenario),
	LIST("unmoved", unmoved, unmoved_schema),
	{ 0 },
};
#undef RECORD

const struct result_kind migrate_kind = {
	.name = "migrate",
	.bytes = sizeof(struct migrate_result),
	.schema = migrate_schema,
};

enum sweep result_sweep(const struct migrate_result *result)
{
	int index = parse_choice(result->sweep ?: "", sweep_names);

	return index < 0 ? SWEEP_NONE : (enum sweep)index;
}

bool scenario_is_baseline(const struct scenario_record *scenario)
{
	return !scenario->pages && !scenario->rest;
}

char *scenario_name(const struct scenario_record *scenario)
{
	const char *apart = scenario->interfere_pool ? ", stressors apart" : "";

	if (!scenario->pages)
		return scenario->rest ? xasprintf("all in %s%s", scenario->rest, apart) :
					xstrdup("none");
	if (strcmp(scenario->moved ?: "", "stressors") == 0)
		return xasprintf("%lld stressor pages in %s", (long long)scenario->pages,
				 scenario->pool);

	AUTO_FREE char *what = scenario->objects ?
				       xstrdup(text_count(scenario->objects, "object").text) :
				       xasprintf("top %lld", (long long)scenario->pages);

	return xasprintf("%s in %s%s%s%s", what, scenario->pool, scenario->rest ? ", rest in " : "",
			 scenario->rest ?: "", apart);
}
