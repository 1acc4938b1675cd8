#include "commands/migrate/result.h"

#include "util/parse.h"

const char *const sweep_names[] = { "none", "pages", "colors", "size", NULL };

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
	{ 0 },
};
#undef RECORD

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
	return xasprintf("top %lld in %s%s%s%s", (long long)scenario->pages, scenario->pool,
			 scenario->rest ? ", rest in " : "", scenario->rest ?: "", apart);
}
