/* Kinds of result that are some keys and some flat lists, and so are read and written alike. */
#pragma once

#include "result/result.h"

/* Any VEC(). */
struct __attribute__((may_alias)) any_list {
	char *at;
	size_t count, room;
};

/* Offsets are within struct result. */
struct list_form {
	const char *key;
	const struct field *schema;
	size_t offset, record_bytes;
};

struct form {
	const struct field *head;
	size_t head_offset;
	/* Up to a NULL key. The first that has records is the main one, and one must have some. */
	struct list_form lists[4];
};

/* NULL for the other kinds. */
const struct form *form_of(const struct result *result);
struct any_list *form_list(const struct list_form *list, const struct result *result);
const struct list_form *form_main_list(const struct result *result);
/* Returns the first key that is wrong or missing, or NULL. */
const char *form_from_json(struct result *result, const json_t *object);
void form_deinit(struct result *result);
