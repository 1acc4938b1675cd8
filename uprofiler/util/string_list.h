/* A list that owns its strings, such as the arguments of a command line. */
#pragma once

#include "util/vec.h"

typedef VEC(char *) string_list;

/* Appends copies of the NULL-terminated @words, with invalid UTF-8 escaped. */
void string_list_add(string_list *list, char *const *words);
void string_list_addf(string_list *list, const char *format, ...) PRINTF_LIKE(2);
void string_list_deinit(string_list *list);
