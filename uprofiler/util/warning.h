/* Warnings about a result. Each has a code for scripts, what was seen, and what to do. */
#pragma once

#include "util/vec.h"

struct warning {
	char *code;
	char *message;
	char *hint;
};

typedef VEC(struct warning) warning_list;

/* Adds a warning, replacing any earlier one with the same code. */
void warning_add(warning_list *list, const char *code, const char *hint, const char *format, ...)
	PRINTF_LIKE(4);
void warning_add_time_limit(warning_list *list);
bool warning_exists(const warning_list *list, const char *code);
void warning_remove(warning_list *list, const char *code);
void warning_list_deinit(warning_list *list);
