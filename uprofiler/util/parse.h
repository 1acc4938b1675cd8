/*
 * Parsers for the values of options. Each fails unless the whole text is valid. A quantity may have
 * a decimal comma, and a space before its unit.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool parse_integer(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* Parses a positive time such as 250us, 1.5s or 2m. A bare number is in seconds. */
bool parse_duration(const char *text, uint64_t *ns);
/* Parses a positive size such as 4096, 420K, 64MiB or 1.5g. Every unit is binary. */
bool parse_size(const char *text, uint64_t *bytes);
/* Parses a positive rate such as 100MB/s or 1.5G. A unit is decimal unless it has an i (MiB/s). */
bool parse_rate(const char *text, double *bytes_per_s);
/* Parses a list of numbers below @limit, such as 0-3,8, and ORs them into the bitmap @words. */
bool parse_list(const char *text, uint64_t limit, uint64_t *words);
/* Whether @list has an item like "1,5%", whose comma could be decimal or a separator. */
bool parse_has_ambiguous_comma(const char *list);
/* Returns the index of @text in the NULL-terminated @names, ignoring case, or -1. */
int parse_choice(const char *text, const char *const *names);
/*
 * Returns the next name of a list such as "f,g<int, 2>(char, int)", for the caller to free, and
 * advances *@list. Commas inside brackets do not separate names. The last name sets *@list to NULL,
 * and the next call returns NULL.
 */
char *parse_next_name(const char **list);
/* Parses a percentage such as 2.5% into a fraction (0.025). */
bool parse_percent(const char *text, double *share);
/* Parses a number without a sign, such as 0.25 or 1e-3. */
bool parse_real(const char *text, double *value);
