#include "util/parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

bool parse_integer(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return !errno && !*end && *value >= min && *value <= max;
}

/*
 * Reads a number with a decimal point or comma, and returns the unit after it, or NULL. A comma
 * before three digits may also separate thousands, and is refused.
 */
static const char *take_quantity(const char *text, double *value)
{
	size_t length = strspn(text, "0123456789.,");
	AUTO_FREE char *number = xasprintf("%.*s", (int)length, text);
	char *comma = strchr(number, ','), *end;

	if (comma && (comma == number || !comma[1] || strlen(comma + 1) == 3))
		return NULL;
	if (comma)
		*comma = '.';
	*value = strtod(number, &end);
	return end == number || *end ? NULL : text + length + strspn(text + length, " ");
}

bool parse_duration(const char *text, uint64_t *ns)
{
	/* Both the micro sign and the Greek letter mu are accepted, since they look alike. */
	static const char *const units[] = { "ns", "us", "\u00b5s", "\u03bcs", "ms", "s",
					     "",   "m",	 "min",	    "h",       NULL };
	static const double unit_ns[] = { 1, 1e3, 1e3, 1e3, 1e6, 1e9, 1e9, 60e9, 60e9, 3600e9 };
	double value = 0;
	const char *name = take_quantity(text, &value);
	int unit = name ? parse_choice(name, units) : -1;

	if (unit < 0)
		return false;
	value *= unit_ns[unit];
	if (value < 1 || value > 1e18)
		return false;
	*ns = (uint64_t)(value + 0.5);
	return true;
}

/*
 * Consumes a prefix such as K or Gi from *@unit, and returns its factor. Ki stands for 1024, and a
 * plain K for @thousand.
 */
static double take_prefix(const char **unit, double thousand)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = **unit ? strchr(prefixes, tolower((unsigned char)**unit)) : NULL;
	bool binary = prefix && strncasecmp(*unit + 1, "ib", 2) == 0;

	if (!prefix)
		return 1;
	*unit += binary ? 2 : 1;
	return pow(binary ? 1024 : thousand, (double)(prefix - prefixes + 1));
}

bool parse_size(const char *text, uint64_t *bytes)
{
	double value = 0;
	const char *unit = take_quantity(text, &value);

	if (!unit)
		return false;
	value *= take_prefix(&unit, 1024);
	if ((*unit && strcasecmp(unit, "b") != 0) || value < 1 || value > 1e15)
		return false;
	*bytes = (uint64_t)(value + 0.5);
	return true;
}

bool parse_rate(const char *text, double *bytes_per_s)
{
	const char *start = take_quantity(text, bytes_per_s), *unit = start;

	if (!unit)
		return false;
	*bytes_per_s *= take_prefix(&unit, 1000);

	/*
	 * Rates in bits (kb/s, Mb/s, Gb/s) are refused. "mb/s" and "gb/s" count as bytes, because
	 * there the user has typed no capitals at all.
	 */
	bool may_be_bits = *unit == 'b' && !strchr("mgt", *start);

	return (!*unit || strcasecmp(unit, "B/s") == 0 || strcasecmp(unit, "B") == 0) &&
	       !may_be_bits && *bytes_per_s >= 1 && *bytes_per_s <= 1e15;
}

bool parse_has_ambiguous_comma(const char *list)
{
	for (const char *item = list, *comma; (comma = strchr(item, ',')); item = comma + 1) {
		size_t digits = strspn(comma + 1, "0123456789");

		if (comma > item && item + strspn(item, "0123456789") == comma && digits &&
		    !strchr(",.:", comma[1 + digits]))
			return true;
	}
	return false;
}

static bool take_number(const char **text, uint64_t limit, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*value = strtoull(*text, &end, 10);
	*text = end;
	return *value < limit;
}

bool parse_list(const char *text, uint64_t limit, uint64_t *words)
{
	do {
		uint64_t first, last;

		if (!take_number(&text, limit, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, limit, &last) || last < first)
				return false;
		}
		for (; first <= last; first++)
			words[first / 64] |= 1ULL << first % 64;
	} while (*text++ == ',' && (text += strspn(text, " ")));
	return !text[-1];
}

int parse_choice(const char *text, const char *const *names)
{
	for (int i = 0; names[i]; i++) {
		if (strcasecmp(text, names[i]) == 0)
			return i;
	}
	return -1;
}

char *parse_next_name(const char **list)
{
	if (!*list)
		return NULL;

	const char *start = *list + strspn(*list, " "), *end = start;

	for (int depth = 0; *end && (*end != ',' || depth > 0); end++)
		depth += !!strchr("<(", *end) - !!strchr(">)", *end);
	*list = *end ? end + 1 : NULL;
	while (end > start && end[-1] == ' ')
		end--;
	return xasprintf("%.*s", (int)(end - start), start);
}

bool parse_percent(const char *text, double *share)
{
	const char *unit = take_quantity(text, share);

	if (!unit)
		return false;
	*share /= 100;
	return strcmp(unit, "%") == 0 && isfinite(*share);
}

bool parse_real(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return strspn(text, "0123456789.") && !*end && !text[strspn(text, "0123456789.eE+-")] &&
	       isfinite(*value);
}
