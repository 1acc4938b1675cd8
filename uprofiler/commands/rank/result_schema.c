#include "commands/rank/result.h"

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

#define RECORD struct ranking
static const struct field ranking_schema[] = {
	METHOD_HEADER,
	REQUIRED("working_set_pages", working_set_pages, COUNT),
	OPTIONAL("working_set_low_pages", working_set_low_pages, COUNT, 0),
	OPTIONAL("working_set_high_pages", working_set_high_pages, COUNT, 0),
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

const struct result_kind ranking_kind = {
	.name = "rank",
	.bytes = sizeof(struct ranking),
	.schema = ranking_schema,
	.after_read = after_read,
};
