/* The values that options take. Each parser accepts the whole text or nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool parse_integer(const char *text, uint64_t least, uint64_t most, uint64_t *value);
/* A positive time such as 250us, 1.5s or 2m. A bare number is in seconds. */
bool parse_duration(const char *text, uint64_t *ns);
/* The index of @text in @names, which ends with NULL, or -1. */
int parse_choice(const char *text, const char *const *names);
