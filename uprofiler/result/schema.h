/* The keys of each record, stated once for JSON in both directions and for CSV. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "util/error.h"

enum field_type {
	FIELD_TEXT, /* char *, never NULL once read */
	FIELD_TEXT_OR_NULL,
	FIELD_INTEGER, /* int64_t */
	FIELD_COUNT, /* int64_t, not negative */
	FIELD_REAL, /* double, where NAN is null */
	FIELD_TIME, /* as FIELD_REAL, written as a whole number */
	FIELD_BOOL,
	FIELD_REGION,
};

/* A schema is an array of these, which ends with a NULL key. */
struct field {
	const char *key;
	size_t offset;
	enum field_type type;
	bool required;
	double otherwise; /* the number or truth value of a key that is missing */
};

/* For a member of the structure that RECORD is defined as. */
#define REQUIRED(key, member, type)                                  \
	{                                                            \
		key, offsetof(RECORD, member), FIELD_##type, true, 0 \
	}
#define OPTIONAL(key, member, type, otherwise)                                \
	{                                                                     \
		key, offsetof(RECORD, member), FIELD_##type, false, otherwise \
	}

extern const struct field target_schema[], machine_schema[], page_schema[], cycles_schema[],
	point_schema[], scenario_schema[], unmoved_schema[];
extern const struct field total_schema[], change_schema[], diff_schema[], call_schema[];
/* By enum meter. */
extern const struct field *const meter_schemas[], *const effect_schemas[];
/* These describe struct result. */
extern const struct field method_schema[], profile_schema[], rank_schema[], migrate_schema[];

json_t *field_to_json(const struct field *field, const void *record);
/* Adds the keys to @object, and returns it. */
json_t *schema_to_json(const struct field *schema, const void *record, json_t *object);
json_t *schema_list_to_json(const struct field *schema, const void *records, size_t count,
			    size_t record_bytes);
#define SCHEMA_LIST_TO_JSON(schema, vec) \
	schema_list_to_json(schema, (vec)->at, (vec)->count, sizeof(*(vec)->at))
/* Returns the first key that is wrong or missing, or NULL. Strings are set even so. */
const char *schema_from_json(const struct field *schema, void *record, const json_t *object);
/* Frees the strings. */
void schema_deinit(const struct field *schema, void *record);
