#include "commands/counters/result.h"

#include <math.h>

#define RECORD struct rated_event
static const struct field rated_event_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("cpu", cpu, COUNT, 0),
	OPTIONAL("core_type", core_type, TEXT_OR_NULL, 0),
	REQUIRED("op", op, TEXT),
	OPTIONAL("ratio", ratio, REAL, NAN),
	OPTIONAL("ratio_low", ratio_low, REAL, NAN),
	OPTIONAL("ratio_high", ratio_high, REAL, NAN),
	OPTIONAL("fraction", fraction, REAL, NAN),
	OPTIONAL("verdict", verdict, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct rated_model
static const struct field rated_model_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("cpu", cpu, COUNT, 0),
	OPTIONAL("core_type", core_type, TEXT_OR_NULL, 0),
	OPTIONAL("formula", formula, TEXT, 0),
	OPTIONAL("counters", counters, COUNT, 1),
	OPTIONAL("fitted", fitted, BOOL, false),
	OPTIONAL("safe", safe, BOOL, false),
	OPTIONAL("least_ratio", min_ratio, REAL, NAN),
	OPTIONAL("most_ratio", max_ratio, REAL, NAN),
	OPTIONAL("cached_ratio", cached_ratio, REAL, NAN),
	OPTIONAL("recommended", recommended, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct counters_result
static const struct field counters_schema[] = {
	RESULT_MACHINE,
	RESULT_WARNINGS,
	OPTIONAL("size_bytes", size_bytes, COUNT, 0),
	OPTIONAL("write_weight", write_weight, REAL, 1),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	RESULT_WORDS,
	LIST("events", events, rated_event_schema, .is_main = true),
	LIST("models", models, rated_model_schema, .is_main = true),
	LIST("estimates", estimates, rated_event_schema, .is_main = true),
	{ 0 },
};
#undef RECORD

const struct result_kind counters_kind = {
	.name = "counters",
	.bytes = sizeof(struct counters_result),
	.schema = counters_schema,
};
