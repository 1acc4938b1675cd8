/* Cache colors. A frame's color is its number modulo a total, and decides its sets in a cache. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

#define COLORS_MAX 16384

/* All zeroes is no colors. */
struct colors {
	uint32_t total;
	uint64_t bits[COLORS_MAX / 64];
};

static inline bool colors_have(const struct colors *colors, uint64_t frame)
{
	uint64_t color = frame % colors->total;

	return colors->bits[color / 64] >> color % 64 & 1;
}

/* Reads LIST/TOTAL, or LIST alone with the total of this machine's last-level cache. */
FALLIBLE colors_parse(const char *text, struct colors *colors);
/* As colors:LIST/TOTAL, for the caller to free. */
char *colors_format(const struct colors *colors);

uint32_t colors_count(const struct colors *colors);
/* The color that follows @color, going round. */
uint32_t colors_next(const struct colors *colors, uint32_t color);
struct colors colors_first(const struct colors *colors, uint32_t count);
struct colors colors_others(const struct colors *colors);

/* As the kernel describes it. What it does not know is 0. */
struct last_cache {
	uint64_t bytes;
	uint32_t colors;
};

struct last_cache colors_last_cache(void);
