#include "pool/color_conflict.h"

#include <math.h>
#include <sys/param.h>

#include "arch/flush_check.h"
#include "arch/time_counter.h"
#include "stress/pointer_chase.h"
#include "util/clock.h"
#include "util/signals.h"
#include "util/text.h"

/*
 * The buffer is this many times what one color can hold, because inner caches hold some of it too,
 * and replacement is never strict LRU.
 */
#define OVERFILL 4
/* The cache geometry to assume if the kernel does not report it. */
#define DEFAULT_WAYS 16
#define DEFAULT_CACHE_BYTES (1U << 20)
/* A measurement lasts at least this many rounds and this long, to outlast other work. */
#define MIN_ROUNDS 3
#define MIN_MEASURE_NS (250 * NS_PER_MS)
/* Consecutive iterations over a buffer in each round, so that the later ones find it cached. */
#define ITERATIONS 3
/* How many more measurements must show a conflict before it is reported. */
#define CONFIRMATIONS 3

const char *const color_conflict_names[] = { "unknown", "none", "partial", "full" };

/* Estimates how many pages the pool's cache holds in one of @total colors, and in all. */
static void estimate_cache(const struct pool *pool, uint64_t total, uint64_t *color_pages,
			   uint64_t *cache_pages)
{
	struct last_cache cache = pool_cache(pool);

	*cache_pages = (cache.bytes				    ?:
				total * DEFAULT_WAYS * page_bytes() ?:
								      DEFAULT_CACHE_BYTES) /
		       page_bytes();
	/*
	 * Only the hypervisor knows the colors of a memory range (@total is 0). Choose a value that
	 * gives such a pool a buffer of half the cache.
	 */
	*color_pages = *cache_pages / (total ? MIN(total, cache.colors ?: total) : 2 * OVERFILL);
}

static double best_iteration_ticks(const struct pointer_chase *chase)
{
	double best = INFINITY;

	for (int iteration = 0; iteration < ITERATIONS; iteration++)
		best = fmin(best, pointer_chase_iteration_ticks(chase));
	return best;
}

/*
 * Measures the three times of @check. Other work only adds time, so the fastest iteration of each
 * kind counts.
 */
static struct error *time_chases(const struct pointer_chase *confined,
				 const struct pointer_chase *spread,
				 struct color_conflict_check *check)
{
	double ns_per_tick = time_counter_calibrate().ns_per_tick;

	pointer_chase_link(confined);
	pointer_chase_link(spread);

	uint64_t end_ns = clock_now_ns() + MIN_MEASURE_NS;

	for (int round = 0; round < MIN_ROUNDS || clock_now_ns() < end_ns; round++) {
		TRY(signals_check());
		check->confined_ns =
			fmin(check->confined_ns, best_iteration_ticks(confined) * ns_per_tick);
		pointer_chase_flush(spread);
		check->memory_ns =
			fmin(check->memory_ns, pointer_chase_iteration_ticks(spread) * ns_per_tick);
		check->spread_ns =
			fmin(check->spread_ns, best_iteration_ticks(spread) * ns_per_tick);
	}
	return NULL;
}

void color_conflict_classify(struct color_conflict_check *check)
{
	double cost =
		(check->confined_ns - check->spread_ns) / (check->memory_ns - check->spread_ns);

	check->conflict = CONFLICT_UNKNOWN;
	if (check->spread_ns > check->memory_ns / 2)
		check->unknown_reason = "even ordinary memory of that size does not stay cached";
	else if (cost >= 0.5)
		check->conflict = CONFLICT_FULL;
	else if (check->confined_ns >= 1.5 * check->spread_ns)
		check->conflict = CONFLICT_PARTIAL;
	else
		check->conflict = CONFLICT_NONE;
}

/*
 * Maps a buffer in which @chase stays in one color. A persistent pool may hold all frames of its
 * colors, so no narrower pool can be opened beside it. The chase then strides through a buffer of
 * that pool, whose pages cycle through the colors.
 */
static struct error *map_one_color(struct pool *pool, uint32_t total, struct pointer_chase *chase,
				   struct buffer *buffer)
{
	CLEANUP(pool_close) struct pool *narrow = NULL;

	if (!pool->persistent) {
		struct colors first = colors_first(&pool->colors, 1);

		first.total = total;
		TRY(pool_open_like(pool, &first, &narrow));
		pool = narrow;
	}
	TRY(pool->ops->map(pool, chase->pages * chase->stride_pages * page_bytes(), buffer));
	chase->start = buffer->start;
	return NULL;
}

/* Tests one of @total colors once. @total is a multiple of the pool's total. */
static struct error *measure_color(struct pool *pool, uint32_t total,
				   struct color_conflict_check *check)
{
	CLEANUP(buffer_deinit) struct buffer inside = { 0 }, outside = { 0 };
	struct pointer_chase confined = { .stride_pages = 1 };
	uint64_t color_pages, cache_pages;

	estimate_cache(pool, total, &color_pages, &cache_pages);
	confined.pages = MIN(OVERFILL * color_pages, cache_pages / 4 * 3);
	if (pool->persistent) {
		confined.stride_pages = colors_count(&pool->colors) ?: 1;
		confined.pages = MIN(confined.pages, pool->free_pages / confined.stride_pages);
	}
	*check = (struct color_conflict_check){ .bytes = confined.pages * page_bytes(),
						.confined_ns = NAN,
						.spread_ns = NAN,
						.memory_ns = NAN };
	if (cache_is_emulated())
		check->unknown_reason = "this machine is emulated, and has no caches";
	else if (2 * confined.pages < 3 * color_pages || !confined.pages)
		check->unknown_reason =
			"the pool is too small, or a color too large, to overfill a color";
	if (check->unknown_reason)
		return NULL;

	struct error *error = map_one_color(pool, total, &confined, &inside);

	/* The cache's size determines this buffer's, so a lack of room is not a usage error. */
	if (error && error->status == STATUS_USAGE) {
		error_free(error);
		check->unknown_reason =
			"the pool could not supply enough memory to overfill a color";
		return NULL;
	}
	TRY(error);
	TRY(buffer_init(&outside, check->bytes));
	TRY(time_chases(&confined, &(struct pointer_chase){ outside.start, confined.pages, 1 },
			check));
	color_conflict_classify(check);
	return NULL;
}

/*
 * Tests a color, and repeats the test in new buffers if it shows a conflict. Other work can fake a
 * conflict but cannot hide one, so the weakest outcome counts.
 */
static struct error *confirm_color(struct pool *pool, uint32_t total,
				   struct color_conflict_check *check)
{
	TRY(measure_color(pool, total, check));
	for (int round = 0; round < CONFIRMATIONS && check->conflict > CONFLICT_NONE; round++) {
		struct color_conflict_check again;

		TRY(measure_color(pool, total, &again));
		if (again.conflict < check->conflict)
			*check = again;
	}
	return NULL;
}

struct error *color_conflict_measure(struct pool *pool, struct color_conflict_check *check)
{
	uint32_t total = pool->colors.total;

	if (!total && !pool->persistent)
		return error_new(STATUS_USAGE, "name a pool of colors, such as colors:0-3/16",
				 "the pool %s has no colors to check", pool->name);
	TRY(confirm_color(pool, total, check));
	/*
	 * If other work takes much of the cache, the buffer does not stay cached. Retry with a
	 * quarter of the color, which needs a smaller buffer.
	 */
	while (check->conflict == CONFLICT_UNKNOWN && !pool->persistent &&
	       (total *= 4) <= pool_cache(pool).colors)
		TRY(confirm_color(pool, total, check));
	return NULL;
}

char *color_conflict_describe(const struct color_conflict_check *check, const struct pool *pool)
{
	if (pool->cache.bytes && check->conflict >= CONFLICT_PARTIAL)
		return xasprintf("the colors of %s partition a cache of %s, which has %u colors",
				 pool->name, text_size((double)pool->cache.bytes).text,
				 pool->cache.colors);
	switch (check->conflict) {
	case CONFLICT_FULL:
		return xasprintf("the colors of %s partition this machine's last-level cache",
				 pool->name);
	case CONFLICT_PARTIAL:
		return xasprintf("the colors of %s conflict only in part, or only in an inner "
				 "cache, so they do not reserve a part of the last-level cache",
				 pool->name);
	case CONFLICT_NONE:
		return xasprintf("the colors of %s do not conflict in this machine's cache, so "
				 "they do not reserve a part of it",
				 pool->name);
	default:
		return xasprintf("whether the colors of %s conflict is unknown: %s", pool->name,
				 check->unknown_reason);
	}
}
