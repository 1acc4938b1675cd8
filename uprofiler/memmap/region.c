#include "memmap/region.h"

#include <string.h>

#include "util/alloc.h"
#include "util/parse.h"

const char *const region_names[] = { "heap", "stack", "data",	 "text", "anon",
				     "file", "libs",  "unknown", NULL };

bool regions_parse(const char *list, unsigned int *regions)
{
	bool valid = true;

	*regions = 0;
	for (char *name; (name = parse_next_name(&list)); free(name)) {
		int region = parse_choice(name, region_names);

		valid &= region >= 0 || strcasecmp(name, "all") == 0;
		*regions |= region < 0 ? REGIONS_ALL : 1U << region;
	}
	if ((*regions | 1U << REGION_UNKNOWN) == REGIONS_ALL)
		*regions = REGIONS_ALL;
	return valid;
}

char *regions_format(unsigned int regions)
{
	char list[REGION_COUNT * 8] = "", *end = list;

	if (regions == REGIONS_ALL)
		return xstrdup("all");
	for (int region = 0; region < REGION_COUNT; region++) {
		if (regions & 1U << region)
			end += sprintf(end, "%s%s", end == list ? "" : ",", region_names[region]);
	}
	return xstrdup(list);
}
