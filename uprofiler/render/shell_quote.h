/* Quotes a command line so that bash reads it back as the same words. */
#pragma once

#include "util/words.h"

/* The caller frees the result. */
char *shell_quote(const word_list *words);
