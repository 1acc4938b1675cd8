#include "result/form.h"

#define LIST(key, schema, member)                                   \
	{                                                           \
		key, schema, offsetof(struct result, member),       \
			sizeof(*((struct result *)NULL)->member.at) \
	}

static const struct form forms[RESULT_KINDS] = {
	[RESULT_COUNTERS] = { counters_schema,
			      offsetof(struct result, counters),
			      { LIST("events", rated_event_schema, counters.events),
				LIST("models", rated_model_schema, counters.models),
				LIST("estimates", rated_event_schema, counters.estimates) } },
	[RESULT_REGULATE] = { regulation_schema,
			      offsetof(struct result, regulation),
			      { LIST("points", regulation_point_schema, regulation.points),
				LIST("subjects", regulation_subject_schema, regulation.subjects),
				LIST("timeline", regulation_moment_schema, regulation.timeline) } },
	[RESULT_INJECT] = { injection_schema,
			    offsetof(struct result, injection),
			    { LIST("points", injection_point_schema, injection.points),
			      LIST("timeline", injection_moment_schema, injection.timeline) } },
};

const struct form *form_of(const struct result *result)
{
	return forms[result->kind].head ? &forms[result->kind] : NULL;
}

struct any_list *form_list(const struct list_form *list, const struct result *result)
{
	return (struct any_list *)((const char *)result + list->offset);
}

const struct list_form *form_main_list(const struct result *result)
{
	const struct list_form *lists = forms[result->kind].lists;

	for (const struct list_form *list = lists; list->key; list++) {
		if (form_list(list, result)->count)
			return list;
	}
	return lists;
}

static bool list_from_json(const struct list_form *list, struct any_list *records,
			   const json_t *array)
{
	bool valid = !array || json_is_array(array);

	records->count = records->room = json_array_size(array);
	records->at = xcalloc(records->count + 1, list->record_bytes);
	for (size_t i = 0; i < records->count; i++)
		valid &= !schema_from_json(list->schema, records->at + i * list->record_bytes,
					   json_array_get(array, i));
	return valid;
}

const char *form_from_json(struct result *result, const json_t *object)
{
	const struct form *form = &forms[result->kind];

	for (const struct list_form *list = form->lists; list->key; list++) {
		if (!list_from_json(list, form_list(list, result),
				    json_object_get(object, list->key)))
			return list->key;
	}
	if (!form_list(form_main_list(result), result)->count)
		return form->lists->key;
	return schema_from_json(form->head, (char *)result + form->head_offset, object);
}

void form_deinit(struct result *result)
{
	const struct form *form = form_of(result);

	if (!form)
		return;
	schema_deinit(form->head, (char *)result + form->head_offset);
	for (const struct list_form *list = form->lists; list->key; list++) {
		struct any_list *records = form_list(list, result);

		for (size_t i = 0; i < records->count; i++)
			schema_deinit(list->schema, records->at + i * list->record_bytes);
		free(records->at);
	}
}
