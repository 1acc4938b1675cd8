#include "util/parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

bool parse_integer(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return !errno && !*end && *value >= least && *value <= most;
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s", "", "m", "min", "h", NULL };
	static const double unit_ns[] = { 1, 1e3, 1e6, 1e9, 1e9, 60e9, 60e9, 3600e9 };
	char *end;
	double value = strtod(text, &end);
	int unit = parse_choice(end, units);

	if (unit < 0 || end != text + strspn(text, "0123456789."))
		return false;
	value *= unit_ns[unit];
	if (value < 1 || value > 1e18)
		return false;
	*ns = (uint64_t)(value + 0.5);
	return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "kmgt";
	char *end;
	double value = strtod(text, &end);
	const char *prefix = *end ? strchr(prefixes, tolower((unsigned char)*end)) : NULL;

	if (end != text + strspn(text, "0123456789."))
		return false;
	if (prefix) {
		value *= (double)(1ULL << 10 * (prefix - prefixes + 1));
		end += strcasecmp(end + 1, "ib") == 0 ? 2 : 1;
	}
	if ((*end && strcasecmp(end, "b") != 0) || value < 1 || value > 1e15)
		return false;
	*bytes = (uint64_t)(value + 0.5);
	return true;
}

bool parse_rate(const char *text, double *bytes_per_s)
{
	static const char prefixes[] = "kmgt";
	char *end;
	double value = strtod(text, &end);
	const char *prefix = *end ? strchr(prefixes, tolower((unsigned char)*end)) : NULL;

	if (end != text + strspn(text, "0123456789."))
		return false;
	if (prefix) {
		value *= pow(1000, (double)(prefix - prefixes + 1));
		end++;
	}
	*bytes_per_s = value;
	return (!*end || strcmp(end, "B/s") == 0 || strcmp(end, "B") == 0) && value >= 1 &&
	       value <= 1e15;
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
	} while (*text++ == ',');
	return !text[-1];
}

int parse_choice(const char *text, const char *const *names)
{
	for (int i = 0; names[i]; i++) {
		if (strcmp(text, names[i]) == 0)
			return i;
	}
	return -1;
}

char *parse_next_name(const char **list)
{
	const char *start = *list, *end = start;

	if (!start)
		return NULL;
	for (int depth = 0; *end && (*end != ',' || depth > 0); end++)
		depth += !!strchr("<(", *end) - !!strchr(">)", *end);
	*list = *end ? end + 1 : NULL;
	return xasprintf("%.*s", (int)(end - start), start);
}

bool parse_percent(const char *text, double *share)
{
	char *end;

	*share = strtod(text, &end) / 100;
	return end > text && end == text + strspn(text, "0123456789.") && strcmp(end, "%") == 0 &&
	       isfinite(*share);
}

bool parse_real(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return strspn(text, "0123456789.") && !*end && !text[strspn(text, "0123456789.eE+-")] &&
	       isfinite(*value);
}
