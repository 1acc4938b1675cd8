#include "util/string_list.h"

#include "util/text.h"

void string_list_add(string_list *list, char *const *words)
{
	for (; *words; words++)
		vec_push(list, text_utf8(*words));
}

void string_list_addf(string_list *list, const char *format, ...)
{
	vec_push(list, XASPRINTF_ARGS(format));
}

void string_list_deinit(string_list *list)
{
	vec_each(word, list)
		free(*word);
	vec_free(list);
}
