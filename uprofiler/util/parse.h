/*
 * The values that options take. Each parser accepts the whole text or nothing.
 * A quantity may have a decimal comma, and a space before its unit.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool parse_integer(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* A positive time such as 250us, 1.5s or 2m. A bare number is in seconds. */
bool parse_duration(const char *text, uint64_t *ns);
/* A positive size such as 4096, 420K, 64MiB or 1.5g. Every unit is binary. */
bool parse_size(const char *text, uint64_t *bytes);
/* A positive rate such as 100MB/s or 1.5G. A unit is decimal unless it has an i. */
bool parse_rate(const char *text, double *bytes_per_s);
/* A list such as 0-3,8 of numbers below @limit. Sets their bits in @words, and clears none. */
bool parse_list(const char *text, uint64_t limit, uint64_t *words);
/* Whether a list has something like "1,5%", which is one value or two. */
bool parse_has_ambiguous_comma(const char *list);
/* The index of @text, in any case, in @names, which ends with NULL, or -1. */
int parse_choice(const char *text, const char *const *names);
/*
 * Takes a name from a list such as "f,g<int, 2>(char, int)", where commas in brackets divide
 * nothing. For the caller to free. After the last, *@list and then the result are NULL.
 */
char *parse_next_name(const char **list);
/* A percentage such as 2.5%, as a share. */
bool parse_percent(const char *text, double *share);
/* A number without a sign, such as 0.25 or 1e-3. */
bool parse_real(const char *text, double *value);
