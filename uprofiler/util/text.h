/* Text from users and targets, made safe to store and to print. None of it depends on locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A copy in which each byte that is not part of valid UTF-8 reads \xNN. */
char *text_utf8(const char *bytes);
/* As text_utf8(), and control characters are escaped too. */
char *text_printable(const char *bytes);
/* As text_printable(), shortened with "..." to at most @limit characters. */
char *text_fit(const char *bytes, size_t limit);
size_t text_characters(const char *utf8);

/* Frees *@text, and makes it a copy of @other. */
void text_replace(char **text, const char *other);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_basename(const char *path);

/* How unlike @wanted a @candidate is, or TEXT_UNRELATED if no user could have meant it. */
#define TEXT_UNRELATED 1000U
unsigned int text_edit_distance(const char *wanted, const char *candidate);

/* A short string returned by value, for use as an argument: text_duration(ns).text */
struct label {
	char text[48];
};

/* Three digits and a unit: "1.61 ms". */
struct label text_duration(double ns);
/* Three digits and a binary unit: "420 KiB". */
struct label text_size(double bytes);
/* Three digits and a decimal prefix: "1.18M". */
struct label text_amount(double amount);
/* Three digits and a decimal unit: "22.2 GB/s". */
struct label text_rate(double bytes_per_s);
/* "1 page", "2 pages". */
struct label text_count(size_t count, const char *noun);
