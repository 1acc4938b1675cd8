#include "util/text.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* Decodes the UTF-8 character at @at. Returns its length, or 0 if it is malformed (RFC 3629). */
static size_t decode_utf8(const unsigned char *at, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	*code_point = at[0];
	if (at[0] < 0x80)
		return 1;
	if (at[0] < 0xc0 || at[0] > 0xf4)
		return 0;

	size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;

	*code_point &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*code_point = *code_point << 6 | (at[i] & 0x3f);
	}
	if (*code_point < smallest[length] || *code_point > 0x10ffff ||
	    (*code_point & ~0x7ffU) == 0xd800)
		return 0;
	return length;
}

/*
 * Whether a character is unsafe to print. Terminals obey C0 and C1 controls, Unicode separators and
 * direction overrides rearrange a line, and XML forbids U+FFFE and U+FFFF.
 */
static bool is_control(uint32_t code_point)
{
	return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
	       (code_point >= 0x2028 && code_point <= 0x202e) ||
	       (code_point >= 0x2066 && code_point <= 0x2069) || code_point == 0xfffe ||
	       code_point == 0xffff;
}

static char *escape(const char *bytes, bool escape_controls)
{
	char *copy = xcalloc(strlen(bytes) + 1, 4);
	char *out = copy;

	for (const unsigned char *at = (const unsigned char *)bytes; *at;) {
		uint32_t code_point;
		size_t length = decode_utf8(at, &code_point);

		if (!length || (escape_controls && is_control(code_point))) {
			out += sprintf(out, "\\x%02x", *at++);
		} else {
			out = mempcpy(out, at, length);
			at += length;
		}
	}
	return xreallocarray(copy, out - copy + 1, 1);
}

char *text_utf8(const char *bytes)
{
	return escape(bytes, false);
}

char *text_printable(const char *bytes)
{
	return escape(bytes, true);
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

size_t text_characters(const char *utf8)
{
	size_t count = 0;

	for (; *utf8; utf8++)
		count += starts_character(*utf8);
	return count;
}

char *text_fit(const char *bytes, size_t limit)
{
	AUTO_FREE char *text = text_printable(bytes);
	char *end = text;

	if (text_characters(text) <= limit)
		return xstrdup(text);
	for (size_t kept = 0; kept + 3 < limit;)
		kept += starts_character(*++end);
	return xasprintf("%.*s...", (int)(end - text), text);
}

void text_replace(char **text, const char *other)
{
	free(*text);
	*text = xstrdup(other);
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Returns the Damerau-Levenshtein distance (optimal string alignment), ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	AUTO_FREE size_t *rows = xcalloc(3 * (b_length + 1), sizeof(*rows));
	size_t *older = rows, *above = older + b_length + 1, *row = above + b_length + 1;

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *spare = older;

		older = above;
		above = row;
		row = spare;
		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			bool differ = tolower((unsigned char)a[i - 1]) !=
				      tolower((unsigned char)b[j - 1]);

			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], older[j - 2] + 1);
		}
	}
	return row[b_length];
}

unsigned int text_edit_distance(const char *wanted, const char *candidate)
{
	size_t length = strlen(wanted), other = strlen(candidate);
	size_t gap = length > other ? length - other : other - length;
	size_t allowed = MIN(1 + length / 5, 4U);

	if (gap <= allowed) {
		size_t distance = edit_distance(wanted, length, candidate, other);

		if (distance <= allowed && distance < length)
			return distance;
	}
	/* The candidate may be the wanted name with a prefix, a compiler's suffix or mangling. */
	if (length >= 4 && strcasestr(candidate, wanted))
		return MIN(2 + gap / 16, TEXT_UNRELATED - 1);
	return TEXT_UNRELATED;
}

struct label text_duration(double ns)
{
	static const struct {
		double ns, below;
		const char *name;
	} units[] = {
		{ 1, 999.5, "ns" }, { 1e3, 999.5, "us" }, { 1e6, 999.5, "ms" },
		{ 1e9, 120, "s" },  { 60e9, 120, "min" }, { 3600e9, 0, "h" },
	};
	struct label label;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(units) && ns / units[i].ns >= units[i].below)
		i++;

	double value = ns / units[i].ns;
	int decimals = !i || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	snprintf(label.text, sizeof(label.text), "%.*f %s", decimals, value, units[i].name);
	return label;
}

struct label text_size(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct label label;
	size_t i = 0;

	for (; i + 1 < ARRAY_SIZE(units) && bytes >= 1023.5; i++)
		bytes /= 1024;
	snprintf(label.text, sizeof(label.text), "%.*g %s", bytes < 999.5 ? 3 : 4, bytes, units[i]);
	return label;
}

struct label text_count(size_t count, const char *noun)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%zu %s%s", count, noun, count == 1 ? "" : "s");
	return label;
}

struct label text_amount(double amount)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	struct label label;
	size_t prefix = 0;

	for (; fabs(amount) >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		amount /= 1000;
	snprintf(label.text, sizeof(label.text), "%.3g%s", fabs(amount) < 0.001 ? 0 : amount,
		 prefixes[prefix]);
	return label;
}

struct label text_rate(double bytes_per_s)
{
	static const char *const units[] = { "B/s", "kB/s", "MB/s", "GB/s", "TB/s" };
	struct label label;
	size_t i = 0;

	for (; i + 1 < ARRAY_SIZE(units) && bytes_per_s >= 999.5; i++)
		bytes_per_s /= 1000;

	int decimals = !i || bytes_per_s >= 99.95 ? 0 : bytes_per_s >= 9.995 ? 1 : 2;

	snprintf(label.text, sizeof(label.text), "%.*f %s", decimals, bytes_per_s, units[i]);
	return label;
}
