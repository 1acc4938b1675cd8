#include "util/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

int parse_choice(const char *text, const char *const *names)
{
	for (int i = 0; names[i]; i++) {
		if (strcmp(text, names[i]) == 0)
			return i;
	}
	return -1;
}
