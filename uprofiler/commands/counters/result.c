#include "commands/counters/result.h"

#include <math.h>

#define RECORD struct counters_result
const struct field counters_schema[] = {
	OPTIONAL("size_bytes", size_bytes, COUNT, 0),
	OPTIONAL("write_weight", write_weight, REAL, 1),
	OPTIONAL("statistic", statistic, TEXT_OR_NULL, 0),
	{ 0 },
};
#undef RECORD

#define RECORD struct rated_event
const struct field rated_event_schema[] = {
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
const struct field rated_model_schema[] = {
	REQUIRED("name", name, TEXT),
	OPTIONAL("cpu", cpu, COUNT, 0),
	OPTIONAL("core_type", core_type, TEXT_OR_NULL, 0),
	OPTIONAL("formula", formula, TEXT, 0),
	OPTIONAL("counters", counters, COUNT, 1),
	OPTIONAL("fitted", fitted, BOOL, false),
	OPTIONAL("safe", safe, BOOL, false),
	OPTIONAL("least_ratio", least_ratio, REAL, NAN),
	OPTIONAL("most_ratio", most_ratio, REAL, NAN),
	OPTIONAL("cached_ratio", cached_ratio, REAL, NAN),
	OPTIONAL("recommended", recommended, TEXT_OR_NULL, 0),
	{ 0 },
};
