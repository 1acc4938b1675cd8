#include "pool/pool_record.h"

#include <math.h>

#define RECORD struct pool_record
const struct field pool_schema[] = {
	REQUIRED("name", name, TEXT),
	REQUIRED("kind", kind, TEXT),
	REQUIRED("size_bytes", size_bytes, COUNT),
	REQUIRED("used_bytes", used_bytes, COUNT),
	OPTIONAL("colors", colors, TEXT_OR_NULL, 0),
	REQUIRED("exclusive", exclusive, BOOL),
	OPTIONAL("untaken_share", untaken_share, REAL, NAN),
	OPTIONAL("start", start, TEXT_OR_NULL, 0),
	REQUIRED("movable", movable, BOOL),
	{ 0 },
};
#undef RECORD

void pool_records_deinit(pool_record_list *pools)
{
	vec_each(pool, pools)
		schema_deinit(pool_schema, pool);
	vec_free(pools);
}

void pool_records_add_memory(pool_record_list *pools, const char *name, const char *kind,
			     struct memory_amount memory)
{
	if (memory.total_bytes)
		vec_push(pools, xstrdup(name), xstrdup(kind), (int64_t)memory.total_bytes,
			 (int64_t)(memory.total_bytes - memory.available_bytes),
			 .untaken_share = NAN, .movable = true);
}
