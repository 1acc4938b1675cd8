#include "commands/rank/result.h"

#include "backend/backend.h"

#define RECORD struct point_record
static const struct field point_schema[] = {
	REQUIRED("pages", pages, COUNT),
	REQUIRED("runtime_ns", runtime_ns.value, WHOLE),
	OPTIONAL("runtime_low_ns", runtime_ns.low, WHOLE, NAN),
	OPTIONAL("runtime_high_ns", runtime_ns.high, WHOLE, NAN),
	OPTIONAL("samples", samples, COUNT, 0),
	{ 0 },
};
#undef RECORD

static const char *check_point(const void *point)
{
	return ((const struct point_record *)point)->runtime_ns.value > 0 ? NULL : "runtime_ns";
}

double ranking_cached_ns(const struct ranking *ranking)
{
	if (ranking->method.baseline_ns.value > 0)
		return ranking->method.baseline_ns.value;
	return ranking->points.at[ranking->points.count - 1].runtime_ns.value;
}

static bool has_bound(const void *ranking)
{
	return ((const struct ranking *)ranking)->max_slowdown > 0;
}

static bool has_sufficient_pages(const void *ranking)
{
	return ((const struct ranking *)ranking)->sufficient_pages >= 0;
}

#define RECORD struct ranking
static const struct field ranking_schema[] = {
	METHOD_HEADER,
	REQUIRED("working_set_pages", working_set_pages, COUNT),
	OPTIONAL("working_set_low_pages", working_set_low_pages, COUNT, 0),
	OPTIONAL("working_set_high_pages", working_set_high_pages, COUNT, 0),
	OPTIONAL("working_set_slowdown", working_set_slowdown, REAL, NAN,
		 .omitted_unless = has_bound),
	OPTIONAL("max_slowdown", max_slowdown, REAL, 0, .omitted_unless = has_bound),
	OPTIONAL("sufficient_pages", sufficient_pages, INTEGER, -1, .omitted_unless = has_bound,
		 .null_unless = has_sufficient_pages),
	OPTIONAL("idle_pages", idle_pages, COUNT, 0, .omitted_unless = has_bound),
	OPTIONAL("reversed", reversed, BOOL, false),
	LIST("points", points, point_schema, .is_main = true, .check = check_point),
	{ 0 },
};
#undef RECORD

static int by_pages(const void *a, const void *b)
{
	return ORDER(((const struct point_record *)a)->pages,
		     ((const struct point_record *)b)->pages);
}

static struct error *after_read(struct result *result, UNUSED const struct result_source *source)
{
	vec_sort(&((struct ranking *)result)->points, by_pages);
	return NULL;
}

static struct call_summary summarize(const struct result *result)
{
	const struct ranking *ranking = (const struct ranking *)result;
	const struct backend_ops *backend = backend_find(ranking->method.backend);
	struct call_summary summary = { ranking->method.baseline_ns,
					{ NAN, NAN, NAN },
					.working_set_pages = ranking->working_set_pages };

	if (backend && backend->evicts_once && !ranking->points.at->pages)
		summary.cold_ns = ranking->points.at->runtime_ns;
	return summary;
}

const struct result_kind ranking_kind = {
	.name = "rank",
	.bytes = sizeof(struct ranking),
	.schema = ranking_schema,
	.after_read = after_read,
	.summarize = summarize,
};
