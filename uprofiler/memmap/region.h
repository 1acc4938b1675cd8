/* Regions: the classes of mapping that a page can belong to, such as the heap or the stack. */
#pragma once

#include <stdbool.h>

enum region {
	REGION_HEAP,
	REGION_STACK,
	REGION_DATA, /* the program's own globals and constants */
	REGION_TEXT, /* the program's own code */
	REGION_ANON,
	REGION_FILE,
	REGION_LIBS, /* code and data of shared libraries */
	REGION_UNKNOWN, /* for pages in a profile from the original BBProf */
	REGION_COUNT,
};

/* A set of regions has one bit for each. */
#define REGIONS_ALL ((1U << REGION_COUNT) - 1)

/* The regions' names, followed by NULL. */
extern const char *const region_names[REGION_COUNT + 1];

/* Parses a list such as "heap,stack" or "all" into a set of regions. */
bool regions_parse(const char *list, unsigned int *regions);
char *regions_format(unsigned int regions);
