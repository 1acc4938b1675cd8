/* Cache colors. A frame's color, which is its number modulo a total, decides its cache sets. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

#define COLORS_MAX 16384

/* A set of colors out of @total. A zeroed set is empty. */
struct colors {
	uint32_t total;
	uint64_t bits[COLORS_MAX / 64];
};

static inline bool colors_have(const struct colors *colors, uint64_t frame)
{
	uint64_t color = frame % colors->total;

	return colors->bits[color / 64] >> color % 64 & 1;
}

/* Parses LIST/TOTAL. Without /TOTAL, the total is that of this machine's last-level cache. */
FALLIBLE colors_parse(const char *text, struct colors *colors);
/* Returns the set as "PREFIX:LIST/TOTAL", for the caller to free. */
char *colors_format_as(const char *prefix, const struct colors *colors);
#define colors_format(colors) colors_format_as("colors", colors)

uint32_t colors_count(const struct colors *colors);
/* Returns the next color of the set after @color, wrapping around. */
uint32_t colors_next(const struct colors *colors, uint32_t color);
/* Returns the lowest @count colors of the set. */
struct colors colors_first(const struct colors *colors, uint32_t count);
/* Returns the complement of the set. */
struct colors colors_others(const struct colors *colors);

/* The last-level cache as sysfs describes it. Unknown values are 0. */
struct last_cache {
	uint64_t bytes;
	uint32_t colors;
};

struct last_cache colors_last_cache(void);
