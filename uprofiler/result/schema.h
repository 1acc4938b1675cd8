/*
 * A schema lists the JSON keys of a record, and the structure member that holds each value. It
 * drives reading and writing JSON, printing CSV and freeing the record.
 */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

enum field_type {
	FIELD_TEXT, /* char *, never NULL once read */
	FIELD_TEXT_OR_NULL,
	FIELD_INTEGER, /* int64_t */
	FIELD_COUNT, /* int64_t, not negative */
	FIELD_REAL, /* double; NAN is written as null */
	FIELD_WHOLE, /* as FIELD_REAL, but written as a whole number */
	FIELD_BOOL,
	FIELD_ENUM, /* an enum, written as one of its names */
	/* The types above are the scalars, which are also columns in CSV. */
	FIELD_WORDS, /* string_list */
	FIELD_LIST, /* a VEC() of records */
	FIELD_OBJECT, /* a nested record, written as a JSON object */
	FIELD_GROUP, /* a nested record whose keys are merged into the outer object */
	FIELD_CUSTOM,
};

/* Converts a FIELD_CUSTOM member, whose JSON form fits none of the other types. */
struct field_ops {
	void (*to_json)(const void *member, json_t *object);
	/* Returns the key that is invalid, or NULL. */
	const char *(*from_json)(void *member, const json_t *object);
	void (*deinit)(void *member);
};

/* A schema is an array of fields, which ends with a NULL key. */
struct field {
	const char *key;
	size_t offset;
	enum field_type type;
	bool required;
	bool omitted_if_empty; /* the key is not written for null or an empty list */
	double default_value; /* value of a number or bool whose key is missing */
	const char *default_text; /* value of a missing FIELD_TEXT; NULL means "unknown" */
	/* When these return false, the key is left out or written as null, respectively. */
	bool (*omitted_unless)(const void *record);
	bool (*null_unless)(const void *record);

	const char *const *names; /* names of a FIELD_ENUM's values */
	const struct field_ops *ops; /* conversions of a FIELD_CUSTOM */
	const struct field *schema; /* schema of a nested record, or of a list's records */

	/* The remaining members apply only to lists. */
	size_t record_bytes;
	/* CSV prints the first main list that has records, and a result needs such a list. */
	bool is_main;
	bool on_one_line; /* saved on one line instead of one line for each record */
	bool omits_nulls; /* null members of its records are not written */
	bool is_streamed; /* read record by record, since it may be too large for one tree */
	/* Validates a record that has been read. Returns the key that is invalid, or NULL. */
	const char *(*check)(const void *record);
	/* Frees a record, if it owns more memory than its schema describes. */
	void (*deinit)(void *record);
};

/*
 * These macros declare a field for @member of the structure that the macro RECORD names. Further
 * arguments are designated initializers of struct field.
 */
#define FIELD(name, member, field_type, ...)                                                   \
	{                                                                                      \
		.key = (name), .offset = offsetof(RECORD, member), .type = FIELD_##field_type, \
		__VA_ARGS__                                                                    \
	}
#define REQUIRED(name, member, field_type, ...) \
	FIELD(name, member, field_type, .required = true, __VA_ARGS__)
#define OPTIONAL(name, member, field_type, value, ...) \
	FIELD(name, member, field_type, .default_value = (value), __VA_ARGS__)
#define LIST(name, member, record_schema, ...)               \
	FIELD(name, member, LIST, .schema = (record_schema), \
	      .record_bytes = sizeof(*((RECORD *)NULL)->member.at), __VA_ARGS__)
#define OBJECT(name, member, record_schema, ...) \
	FIELD(name, member, OBJECT, .schema = (record_schema), __VA_ARGS__)
#define GROUP(member, record_schema, ...) \
	FIELD("", member, GROUP, .schema = (record_schema), __VA_ARGS__)

/* A VEC() of any element type, seen as bytes. */
struct __attribute__((may_alias)) record_list {
	char *at;
	size_t count, capacity;
};

static inline void *field_member(const struct field *field, const void *record)
{
	return (char *)record + field->offset;
}

static inline bool field_is_scalar(const struct field *field)
{
	return field->type <= FIELD_ENUM;
}

/* Returns the list that has @key, or NULL. */
const struct field *schema_find_list(const struct field *schema, const char *key);
/* Returns the first main list that has records, or else the first main list, or NULL. */
const struct field *schema_main_list(const struct field *schema, const void *record);

json_t *field_scalar_to_json(const struct field *field, const void *record);
/* Adds the key or keys of @field to @object. */
void field_to_json(const struct field *field, const void *record, json_t *object);
json_t *list_record_to_json(const struct field *list, const void *record);
/* Adds all keys to @object, and returns it. */
json_t *schema_to_json(const struct field *schema, const void *record, json_t *object);

/*
 * These two read a record from @object, and the second appends it to @records. They fill in the
 * record even if @object is invalid. They return a message about the first problem, which the
 * caller frees, or NULL.
 */
char *schema_from_json(const struct field *schema, void *record, const json_t *object);
char *list_append_from_json(const struct field *list, struct record_list *records,
			    const json_t *object);
/* Gives each member the value that it gets when its key is missing. */
void schema_set_defaults(const struct field *schema, void *record);

void schema_deinit(const struct field *schema, void *record);
void list_deinit(const struct field *list, struct record_list *records);
