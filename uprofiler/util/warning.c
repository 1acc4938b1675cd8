#include "util/warning.h"

static void warning_deinit(struct warning *warning)
{
	free(warning->code);
	free(warning->message);
	free(warning->hint);
}

bool warning_exists(const warning_list *list, const char *code)
{
	vec_each(warning, list) {
		if (strcmp(warning->code, code) == 0)
			return true;
	}
	return false;
}

void warning_remove(warning_list *list, const char *code)
{
	size_t kept = 0;

	vec_each(warning, list) {
		if (strcmp(warning->code, code) != 0)
			list->at[kept++] = *warning;
		else
			warning_deinit(warning);
	}
	list->count = kept;
}

void warning_add(warning_list *list, const char *code, const char *hint, const char *format, ...)
{
	char *message = XASPRINTF_ARGS(format);

	warning_remove(list, code);
	vec_push(list, xstrdup(code), message, xstrdup(hint));
}

void warning_list_deinit(warning_list *list)
{
	vec_each(warning, list)
		warning_deinit(warning);
	vec_free(list);
}

void warning_add_time_limit(warning_list *list)
{
	warning_add(list, "time_limit", "raise --time-limit",
		    "the time limit ended the experiment early");
}
