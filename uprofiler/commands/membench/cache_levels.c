#include "commands/membench/cache_levels.h"

#include <math.h>

/* A plateau's last size must be at least this many times its first. */
#define MIN_SPAN 1.5

/*
 * Ratios of costs that define a plateau. They are larger for latency than for bandwidth, because
 * its steps are higher and the TLB adds small steps in between.
 */
struct tolerance {
	double flat; /* maximum ratio within a plateau */
	double step; /* minimum ratio between plateaus; closer ones are merged */
};

/* A range of points, as inclusive indexes, over which the cost is nearly constant. */
struct plateau {
	size_t first, last;
};

typedef VEC(struct plateau) plateau_list;

static size_t middle(const struct plateau *plateau)
{
	return (plateau->first + plateau->last) / 2;
}

static plateau_list find_plateaus(const struct bench_record *points, const double *costs,
				  size_t count)
{
	struct tolerance tolerance = bench_is_latency(points) ? (struct tolerance){ 1.2, 1.6 } :
								(struct tolerance){ 1.1, 1.2 };
	plateau_list plateaus = { 0 };

	for (struct plateau next = { 0 }; next.first < count; next.first++) {
		for (next.last = next.first; next.last + 1 < count; next.last++) {
			if (costs[next.last + 1] > tolerance.flat * costs[next.first])
				break;
		}
		/* Skip a plateau that is too short, unless the end of the sweep cut it short. */
		if ((double)points[next.last].size_bytes <
			    MIN_SPAN * (double)points[next.first].size_bytes &&
		    (next.last + 1 < count || next.last == next.first))
			continue;

		struct plateau *before = plateaus.count ? &plateaus.at[plateaus.count - 1] : NULL;

		if (before && costs[middle(&next)] < tolerance.step * costs[middle(before)])
			before->last = next.last;
		else
			vec_append(&plateaus, next);
		next.first = next.last;
	}
	return plateaus;
}

/* Returns the index of the first cache that can hold @bytes, or CORES_MAX_LEVELS. */
static int cache_for(const struct core *core, double bytes)
{
	int index = 0;

	while (index < CORES_MAX_LEVELS && (double)core->cache_bytes[index] < bytes)
		index++;
	return index;
}

/*
 * Names a level after the cache that holds the plateau's middle size. A plateau that reaches well
 * into several caches, as when a prefetcher hides their ends, gets a name such as "L1-L3". Returns
 * the size of the last cache in the name, or NAN.
 */
static double name_level(const struct bench_record *points, const struct plateau *plateau,
			 const struct core *core, bool is_last, char **name)
{
	double end = (double)points[plateau->last].size_bytes;
	int index = cache_for(core, (double)points[middle(plateau)].size_bytes);
	int first = cache_for(core, 4 * (double)points[plateau->first].size_bytes);
	int last = cache_for(core, end / 2);

	/* Judge by the end: on a crowded last cache, memory's plateau starts below its size. */
	if (is_last && end >= 2 * (double)core_assumed_cache_bytes(core))
		*name = xstrdup("memory");
	else if (index == CORES_MAX_LEVELS)
		*name = xstrdup("unlisted");
	else if (first < last && last < CORES_MAX_LEVELS)
		*name = xasprintf("L%d-L%d", first + 1, (index = last) + 1);
	else
		*name = xasprintf("L%d", index + 1);
	return **name == 'L' ? (double)core->cache_bytes[index] : NAN;
}

void levels_find(const struct bench_record *points, size_t count, const struct core *core,
		 bench_list *levels)
{
	AUTO_FREE double *costs = xcalloc(count, sizeof(*costs));

	/* Take suffix minima, since a larger buffer is never faster and noise only adds time. */
	for (size_t i = count; i--;)
		costs[i] = fmin(bench_cost(&points[i]), i + 1 < count ? costs[i + 1] : INFINITY);

	plateau_list plateaus AUTO_VEC = find_plateaus(points, costs, count);

	vec_each(plateau, &plateaus) {
		bool is_last = plateau == &plateaus.at[plateaus.count - 1];
		/* The last level uses its largest size, since smaller ones partly hit a cache. */
		size_t typical = is_last ? plateau->last : middle(plateau), edge = typical;

		while (bench_cost(&points[typical]) > costs[typical])
			typical++;

		struct bench_record level = bench_record_copy(&points[typical]);

		/* A level ends at the geometric mean of its own cost and the next level's. */
		while (!is_last &&
		       costs[edge + 1] <= sqrt(costs[typical] * costs[middle(plateau + 1)]))
			edge++;
		level.size_bytes = is_last ? 0 : points[edge].size_bytes;
		level.reported_bytes = name_level(points, plateau, core, is_last, &level.level);
		vec_append(levels, level);
	}
}

int levels_missing(const struct bench_record *levels, size_t count, const struct core *core,
		   uint64_t max_bytes)
{
	for (int number = CORES_MAX_LEVELS; number; number--) {
		uint64_t bytes = core->cache_bytes[number - 1];
		bool is_missing = bytes && bytes < max_bytes;

		/* A name is "L2", or "L1-L3" for a range. */
		for (size_t i = 0; i < count; i++) {
			const char *name = levels[i].level;

			is_missing &= *name != 'L' || number < name[1] - '0' ||
				      number > name[strlen(name) - 1] - '0';
		}
		if (is_missing)
			return number;
	}
	return 0;
}
