#include "util/string_list.h"

#include "util/text.h"

void word_list_add(word_list *list, char *const *words)
{
	for (; *words; words++)
		vec_push(list, text_utf8(*words));
}

void word_list_addf(word_list *list, const char *format, ...)
{
	vec_push(list, XASPRINTF_ARGS(format));
}

void word_list_deinit(word_list *list)
{
	vec_each(word, list)
		free(*word);
	vec_free(list);
}
