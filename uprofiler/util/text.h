/* Text from users and targets, made safe to store and to print. None of it depends on locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns a copy in which each byte that is not part of valid UTF-8 is escaped as \xNN. */
char *text_utf8(const char *bytes);
/* Like text_utf8(), but also escapes control characters. */
char *text_printable(const char *bytes);
/* Like text_printable(), but shortens the text with "..." to at most @limit characters. */
char *text_fit(const char *bytes, size_t limit);
size_t text_characters(const char *utf8);

/* Frees *@text, and makes it a copy of @other. */
void text_replace(char **text, const char *other);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_basename(const char *path);

/*
 * Returns how far @candidate is from @wanted, for "did you mean" hints: the edit distance, or a
 * small score if @candidate contains @wanted. Returns TEXT_UNRELATED if the user cannot have meant
 * it.
 */
#define TEXT_UNRELATED 1000U
unsigned int text_edit_distance(const char *wanted, const char *candidate);

/* A short string returned by value, for use as an argument: text_duration(ns).text */
struct label {
	char text[48];
};

/* Formats a time with three significant digits: "1.61 ms". */
struct label text_duration(double ns);
/* Formats a size with three significant digits and a binary unit: "420 KiB". */
struct label text_size(double bytes);
/* Formats a number with three significant digits and a decimal prefix: "1.18M". */
struct label text_amount(double amount);
/* Formats a rate with three significant digits and a decimal unit: "22.2 GB/s". */
struct label text_rate(double bytes_per_s);
/* Formats a count with its noun in the singular or plural: "1 page", "2 pages". */
struct label text_count(size_t count, const char *noun);
