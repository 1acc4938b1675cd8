/* Quotes a command line so that bash reads it back as the same words. */
#pragma once

#include "util/string_list.h"

/* Returns @words quoted and joined by spaces. The caller frees the result. */
char *shell_quote(const string_list *words);
