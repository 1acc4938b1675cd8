#include "commands/membench/cache_levels.h"

#include <math.h>

/* A plateau spans at least this factor of sizes. */
#define MIN_SPAN 1.5

/* As factors of the cost. Latency steps are the higher ones, and the TLB makes lower ones in
 * between. */
struct tolerance {
	double flat; /* within a plateau */
	double step; /* from one to the next, or they are one */
};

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
		/* The last may have been cut short by the end of the sweep. */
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

/* The first cache that has room for @bytes, or CORES_MAX_LEVELS. */
static int cache_for(const struct core *core, double bytes)
{
	int index = 0;

	while (index < CORES_MAX_LEVELS && (double)core->cache_bytes[index] < bytes)
		index++;
	return index;
}

/*
 * After the cache that its middle fits in, or after all that it reaches well into, as when a
 * prefetcher hides their ends. Returns the size of the last of them, or NAN.
 */
static double name_level(const struct bench_record *points, const struct plateau *plateau,
			 const struct core *core, bool is_last, char **name)
{
	double end = (double)points[plateau->last].size_bytes;
	int index = cache_for(core, (double)points[middle(plateau)].size_bytes);
	int first = cache_for(core, 4 * (double)points[plateau->first].size_bytes);
	int last = cache_for(core, end / 2);

	/* Other work can leave so little of the last cache that memory begins within it. */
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

	/* A larger buffer is never faster, and noise only ever adds time. */
	for (size_t i = count; i--;)
		costs[i] = fmin(bench_cost(&points[i]), i + 1 < count ? costs[i + 1] : INFINITY);

	plateau_list plateaus AUTO_VEC = find_plateaus(points, costs, count);

	vec_each(plateau, &plateaus) {
		bool is_last = plateau == &plateaus.at[plateaus.count - 1];
		/* The caches still catch some of the first sizes beyond them. */
		size_t typical = is_last ? plateau->last : middle(plateau), edge = typical;

		while (bench_cost(&points[typical]) > costs[typical])
			typical++;

		struct bench_record level = bench_record_copy(&points[typical]);

		/* A level ends where the cost is half way to the next, as a factor. */
		while (!is_last &&
		       costs[edge + 1] <= sqrt(costs[typical] * costs[middle(plateau + 1)]))
			edge++;
		level.size_bytes = is_last ? 0 : points[edge].size_bytes;
		level.reported_bytes = name_level(points, plateau, core, is_last, &level.level);
		vec_append(levels, level);
	}
}
