#include "result/schema.h"

#include "util/parse.h"
#include "util/string_list.h"
#include "util/text.h"

/*
 * The largest number accepted from a file, about 2^53. Above it a double cannot hold every integer,
 * and no real time, count or ratio is that large.
 */
#define MAX_NUMBER 9e15

const struct field *schema_find_list(const struct field *schema, const char *key)
{
	for (; schema->key; schema++) {
		if (schema->type == FIELD_LIST && strcmp(schema->key, key) == 0)
			return schema;
	}
	return NULL;
}

const struct field *schema_main_list(const struct field *schema, const void *record)
{
	const struct field *first = NULL;

	for (; schema->key; schema++) {
		if (!schema->is_main)
			continue;
		if (((const struct record_list *)field_member(schema, record))->count)
			return schema;
		first = first ?: schema;
	}
	return first;
}

static json_t *text_to_json(const char *text)
{
	AUTO_FREE char *valid = text ? text_utf8(text) : NULL;

	return json_string(valid) ?: json_null();
}

json_t *field_scalar_to_json(const struct field *field, const void *record)
{
	const void *at = field_member(field, record);

	switch (field->type) {
	case FIELD_INTEGER:
	case FIELD_COUNT:
		return json_integer(*(const int64_t *)at);
	case FIELD_REAL:
		return json_real(*(const double *)at) ?: json_null();
	case FIELD_WHOLE:
		return isfinite(*(const double *)at) ? json_integer(llround(*(const double *)at)) :
						       json_null();
	case FIELD_BOOL:
		return json_boolean(*(const bool *)at);
	case FIELD_ENUM:
		return json_string(field->names[*(const unsigned int *)at]);
	default:
		return text_to_json(*(char *const *)at);
	}
}

json_t *list_record_to_json(const struct field *list, const void *record)
{
	json_t *object = schema_to_json(list->schema, record, json_object());

	for (const struct field *field = list->schema; list->omits_nulls && field->key; field++) {
		if (json_is_null(json_object_get(object, field->key)))
			json_object_del(object, field->key);
	}
	return object;
}

static json_t *value_to_json(const struct field *field, const void *record)
{
	const struct record_list *items = field_member(field, record);

	if (field->null_unless && !field->null_unless(record))
		return json_null();
	if (field_is_scalar(field))
		return field_scalar_to_json(field, record);
	if (field->type == FIELD_OBJECT)
		return schema_to_json(field->schema, field_member(field, record), json_object());

	json_t *array = json_array();

	for (size_t i = 0; i < items->count; i++)
		json_array_append_new(
			array,
			field->type == FIELD_WORDS ?
				text_to_json(((char **)items->at)[i]) :
				list_record_to_json(field, items->at + i * field->record_bytes));
	return array;
}

void field_to_json(const struct field *field, const void *record, json_t *object)
{
	if (field->omitted_unless && !field->omitted_unless(record))
		return;
	if (field->type == FIELD_GROUP) {
		schema_to_json(field->schema, field_member(field, record), object);
	} else if (field->type == FIELD_CUSTOM) {
		field->ops->to_json(field_member(field, record), object);
	} else {
		json_auto_t *value = value_to_json(field, record);
		bool is_empty =
			json_is_array(value) ? !json_array_size(value) : json_is_null(value);

		if (!is_empty || !field->omitted_if_empty)
			json_object_set(object, field->key, value);
	}
}

json_t *schema_to_json(const struct field *schema, const void *record, json_t *object)
{
	for (; schema->key; schema++)
		field_to_json(schema, record, object);
	return object;
}

static char *invalid_key(const char *key)
{
	return key ? xasprintf("\"%s\" is missing or invalid", key) : NULL;
}

/* Returns @first if it is set, and otherwise @second. Frees the message that it does not return. */
static char *first_problem(char *first, char *second)
{
	if (!first)
		return second;
	free(second);
	return first;
}

static bool number_from_json(const struct field *field, void *at, const json_t *value)
{
	double number = value ? json_number_value(value) : field->default_value;

	if ((value && !json_is_number(value)) || fabs(number) > MAX_NUMBER)
		return false;
	if (field->type == FIELD_REAL || field->type == FIELD_WHOLE) {
		*(double *)at = number;
		return true;
	}
	*(int64_t *)at = (int64_t)number;
	return number == floor(number) && (number >= 0 || field->type == FIELD_INTEGER);
}

static bool words_from_json(string_list *words, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const char *word = json_string_value(json_array_get(array, i));

		if (!word)
			return false;
		vec_push(words, xstrdup(word));
	}
	return !array || json_is_array(array);
}

/*
 * Reads a scalar or a list of words, and returns whether it is valid. @value is NULL if the key is
 * missing.
 */
static bool plain_from_json(const struct field *field, void *at, const json_t *value)
{
	const char *text = json_string_value(value);
	int index;

	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_TEXT_OR_NULL:
		if (text || field->type == FIELD_TEXT)
			*(char **)at = xstrdup(text ?: field->default_text ?: "unknown");
		return text || !value;
	case FIELD_BOOL:
		*(bool *)at = value ? json_is_true(value) : field->default_value != 0;
		return !value || json_is_boolean(value);
	case FIELD_ENUM:
		index = text ? parse_choice(text, field->names) : -1;
		*(unsigned int *)at = index < 0 ? 0 : index;
		return index >= 0 || (!value && !field->required);
	case FIELD_WORDS:
		return words_from_json(at, value);
	default:
		return number_from_json(field, at, value);
	}
}

char *list_append_from_json(const struct field *list, struct record_list *records,
			    const json_t *object)
{
	records->at = vec_grow(records->at, records->count, &records->capacity, list->record_bytes);

	void *record =
		memset(records->at + records->count++ * list->record_bytes, 0, list->record_bytes);
	AUTO_FREE char *problem = schema_from_json(list->schema, record, object) ?:
					  invalid_key(list->check ? list->check(record) : NULL);
	/* Messages name a record by the singular of the list's key, as in "page 3". */
	int name_length = (int)strlen(list->key) - text_ends_with(list->key, "s");

	return problem ? xasprintf("%s in %.*s %zu", problem, name_length, list->key,
				   records->count) :
			 NULL;
}

/* Reads @field from @object into the member @at. Returns what is wrong with it, or NULL. */
static char *field_from_json(const struct field *field, void *at, const json_t *object)
{
	const json_t *value = json_object_get(object, field->key);
	char *problem = NULL;

	if (json_is_null(value))
		value = NULL;
	if (field->type == FIELD_GROUP)
		return schema_from_json(field->schema, at, object);
	if (field->type == FIELD_CUSTOM)
		return invalid_key(field->ops->from_json(at, object));
	if (field->type == FIELD_OBJECT) {
		AUTO_FREE char *inner = schema_from_json(field->schema, at, value);

		return inner ? xasprintf("%s in \"%s\"", inner, field->key) : NULL;
	}
	if (field->type == FIELD_LIST) {
		for (size_t i = 0; !problem && i < json_array_size(value); i++)
			problem = list_append_from_json(field, at, json_array_get(value, i));
	}

	bool valid = field->type == FIELD_LIST ? !value || json_is_array(value) :
						 plain_from_json(field, at, value);

	return valid && (value || !field->required) ?
		       problem :
		       first_problem(problem, invalid_key(field->key));
}

char *schema_from_json(const struct field *schema, void *record, const json_t *object)
{
	char *problem = NULL;

	for (; schema->key; schema++)
		problem = first_problem(
			problem, field_from_json(schema, field_member(schema, record), object));
	return problem;
}

void schema_set_defaults(const struct field *schema, void *record)
{
	free(schema_from_json(schema, record, NULL));
}

void list_deinit(const struct field *list, struct record_list *records)
{
	for (size_t i = 0; i < records->count; i++) {
		void *record = records->at + i * list->record_bytes;

		if (list->deinit)
			list->deinit(record);
		else
			schema_deinit(list->schema, record);
	}
	vec_free(records);
}

void schema_deinit(const struct field *schema, void *record)
{
	for (; schema->key; schema++) {
		void *at = field_member(schema, record);

		if (schema->type == FIELD_TEXT || schema->type == FIELD_TEXT_OR_NULL)
			cleanup_free(at);
		else if (schema->type == FIELD_WORDS)
			string_list_deinit(at);
		else if (schema->type == FIELD_LIST)
			list_deinit(schema, at);
		else if (schema->type == FIELD_CUSTOM)
			schema->ops->deinit(at);
		else if (schema->schema)
			schema_deinit(schema->schema, at);
	}
}
