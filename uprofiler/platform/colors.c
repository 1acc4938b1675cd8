#include "platform/colors.h"

#include <string.h>
#include <sys/param.h>

#include "util/file.h"
#include "util/page.h"
#include "util/parse.h"

#define CACHE "/sys/devices/system/cpu/cpu0/cache/index%d/"

struct last_cache colors_last_cache(void)
{
	struct last_cache cache = { 0 };
	long deepest = 1, level;

	for (int i = 0; (level = file_read_number(0, CACHE "level", i)); i++) {
		uint64_t bytes = (uint64_t)file_read_number(0, CACHE "size", i) << 10;
		uint64_t way_bytes = file_read_number(0, CACHE "number_of_sets", i) *
				     file_read_number(0, CACHE "coherency_line_size", i);

		if (level <= deepest)
			continue;
		deepest = level;
		cache = (struct last_cache){ bytes, MIN(way_bytes / page_bytes(), COLORS_MAX) };
	}
	return cache;
}

struct error *colors_parse(const char *text, struct colors *colors)
{
	const char *slash = strchr(text, '/');
	AUTO_FREE char *list = xasprintf("%.*s", (int)strcspn(text, "/"), text);
	uint64_t total = slash ? 0 : colors_last_cache().colors;

	*colors = (struct colors){ 0 };
	if (slash && !parse_integer(slash + 1, 1, COLORS_MAX, &total))
		return error_new(STATUS_USAGE, "write it as in colors:0-3/16",
				 "the total in \"%s\" is not a number from 1 to %d", text,
				 COLORS_MAX);
	if (!total)
		return error_new(STATUS_MACHINE,
				 "give the total, as in colors:0-3/16: the size of one way of the "
				 "cache, in pages",
				 "the kernel does not describe this machine's last-level cache");
	colors->total = total;
	if (parse_list(list, total, colors->bits))
		return NULL;
	return error_hint(
		error_new(STATUS_USAGE, NULL, "\"%s\" is not a list of colors in range", list),
		"there are %u colors; list some of 0-%u, as in colors:0-3/16", colors->total,
		colors->total - 1);
}

char *colors_format_as(const char *prefix, const struct colors *colors)
{
	char *text, before = ':';
	size_t bytes;
	FILE *stream = xmemstream(&text, &bytes);

	fputs(prefix, stream);
	for (uint32_t color = 0; color < colors->total; color++) {
		uint32_t first = color;

		if (!colors_have(colors, color))
			continue;
		while (color + 1 < colors->total && colors_have(colors, color + 1))
			color++;
		fprintf(stream, "%c%u", before, first);
		if (color > first)
			fprintf(stream, "-%u", color);
		before = ',';
	}
	fprintf(stream, "/%u", colors->total);
	fclose(stream);
	return text;
}

uint32_t colors_count(const struct colors *colors)
{
	uint32_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(colors->bits); i++)
		count += __builtin_popcountll(colors->bits[i]);
	return count;
}

uint32_t colors_next(const struct colors *colors, uint32_t color)
{
	while (!colors_have(colors, ++color))
		;
	return color % colors->total;
}

struct colors colors_first(const struct colors *colors, uint32_t count)
{
	struct colors first = { .total = colors->total };

	for (uint32_t color = 0; color < colors->total && count; color++) {
		if (colors_have(colors, color)) {
			first.bits[color / 64] |= 1ULL << color % 64;
			count--;
		}
	}
	return first;
}

struct colors colors_others(const struct colors *colors)
{
	struct colors others = { .total = colors->total };

	for (uint32_t color = 0; color < colors->total; color++)
		others.bits[color / 64] |= (uint64_t)!colors_have(colors, color) << color % 64;
	return others;
}
