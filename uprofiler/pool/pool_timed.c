/* A pool of colors that are found by timing. It needs neither privileges nor frame numbers. */
#include "pool/frame_handover.h"
#include "pool/local_policy.h"
#include "pool/timed_colors.h"

/* The test of the handover frees this many frames, and this share must come back. */
#define TESTED_PAGES 64
#define MIN_HANDED_OVER 0.8
/* A check is repeated for this long before it fails, since a burst of noise can spoil one. */
#define CHECK_NS (3 * NS_PER_S)

static struct error *timed_check(struct pool *pool)
{
	for (uint64_t end_ns = clock_now_ns() + CHECK_NS; clock_now_ns() < end_ns;) {
		TRY(signals_check());
		if (color_search_check(reserve_of(pool)->timed))
			return NULL;
	}
	return error_new(STATUS_MACHINE, "measure again when the machine is idle",
			 "the colors of %s no longer hold: the machine became noisy, or a "
			 "hypervisor has moved frames",
			 pool->name);
}

static void timed_close(struct pool *pool)
{
	if (reserve_of(pool)->timed)
		timed_colors_put();
	frame_reserve_deinit(reserve_of(pool));
}

/* Fails unless a freed frame is the next to be faulted in, which the target's pages rely on. */
static struct error *test_handover(const struct color_search *search)
{
	CLEANUP(local_policy_end) UNUSED struct local_policy policy = local_policy_begin();
	CLEANUP(frame_reserve_deinit) struct frame_reserve reserve = { 0 };
	CLEANUP(buffer_deinit) struct buffer buffer = { 0 };
	uint32_t colors[TESTED_PAGES];
	double right = 0;

	TRY(frame_reserve_init(&reserve, &(struct colors){ search->colors.count, { 1 } }, search));
	TRY(frame_reserve_fill(&reserve, TESTED_PAGES));
	TRY(buffer_init(&buffer, TESTED_PAGES * page_bytes()));
	for (size_t i = 0; i < TESTED_PAGES; i++) {
		frame_reserve_free_one(&reserve);
		*(volatile char *)(buffer.start + i * page_bytes()) = 1;
	}
	TRY(frame_reserve_find_colors(&reserve, buffer.start, TESTED_PAGES, colors));
	for (size_t i = 0; i < TESTED_PAGES; i++)
		right += colors[i] != COLOR_UNKNOWN;
	if (right >= MIN_HANDED_OVER * TESTED_PAGES)
		return NULL;
	return error_new(
		STATUS_MACHINE, "try again when this core is idle, or choose another with --cpu",
		"frames cannot be placed by timed colors: only %.0f of %d kept their color", right,
		TESTED_PAGES);
}

static struct error *timed_open_colors(const struct colors *shares, struct pool **pool);

static const struct pool_ops timed_ops = {
	.reserve = handover_reserve,
	.place = handover_place,
	.map = handover_map,
	.reset_allocator = handover_reset_allocator,
	.check = timed_check,
	.open_colors = timed_open_colors,
	.close = timed_close,
	.pinning_hint = "without swap, that is rare in a program that does not fork",
};

/* Opens the pool of those found colors that fall into the @shares of the cache. */
static struct error *timed_open_colors(const struct colors *shares, struct pool **pool)
{
	const struct color_search *search;
	struct colors colors = { 0 };

	*pool = pool_new(sizeof(struct handover_pool), &timed_ops,
			 colors_format_as("timed", shares));
	(*pool)->colors = *shares;
	TRY(timed_colors_get(&search));
	colors.total = search->colors.count;
	(*pool)->cache = (struct last_cache){ timed_colors_cache_bytes(), colors.total };
	for (uint64_t color = 0; color < colors.total; color++)
		colors.bits[color / 64] |=
			(uint64_t)colors_have(shares, color * shares->total / colors.total)
			<< color % 64;
	TRY(frame_reserve_init(reserve_of(*pool), &colors, search));
	if (colors_count(&colors))
		return test_handover(search);
	return error_hint(error_new(STATUS_USAGE, NULL, "%s is less than one color", (*pool)->name),
			  "the cache has %u colors, so the smallest pool is timed:0/%u",
			  colors.total, colors.total);
}

static struct error *timed_open(const char *name, const char *list, struct pool **pool)
{
	const char *hint =
		"list shares from 0 to TOTAL - 1: timed:0-3/16 is a quarter of the cache";
	struct colors shares;

	if (!strchr(list, '/'))
		return error_new(STATUS_USAGE, hint, "the pool \"%s\" lacks a total", name);

	struct error *error = colors_parse(list, &shares);

	return error ? error_hint(error, "%s", hint) : timed_open_colors(&shares, pool);
}

static void timed_suggest(pool_suggestion_list *suggestions)
{
	vec_push(suggestions, xstrdup("timed:0-11/16"), xstrdup("timed:12-15/16"));
}

const struct pool_type timed_pool_type = { .open = timed_open, .suggest = timed_suggest };
