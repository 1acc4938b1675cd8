/* A list that owns its strings, such as the arguments of a command line. */
#pragma once

#include "util/vec.h"

typedef VEC(char *) word_list;

/* Appends copies of the NULL-terminated @words, with invalid UTF-8 escaped. */
void word_list_add(word_list *list, char *const *words);
void word_list_addf(word_list *list, const char *format, ...) PRINTF_LIKE(2);
void word_list_deinit(word_list *list);
