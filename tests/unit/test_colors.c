/* The search for colors by timing, against a simulated cache whose colors are known. */
#include "noise.h"
#include "pool/color_search.h"
#include "support.h"

#define MAX_COLORS 32

struct cache {
	size_t colors, ways;
	double noise; /* the share of probes in bursts, in which every access is slow */
	double miss_ticks;
	struct random random;
	int burst;
	char frames[COLOR_SEARCH_CACHES * 256]; /* a page is the address of its color */
};

static void probe(void *context, const page_list *set, char *const *pages, size_t count,
		  double *ticks)
{
	struct cache *cache = context;
	size_t filled[MAX_COLORS] = { 0 };

	vec_each(page, set)
		filled[(int)**page]++;
	if (uniform(&cache->random) < cache->noise / 10)
		cache->burst = 10;
	for (size_t i = 0; i < count; i++) {
		/* A set that just fills the ways evicts only most of the time. */
		bool misses = cache->burst || filled[(int)*pages[i]] >=
						      cache->ways + (uniform(&cache->random) < 0.1);

		ticks[i] = (misses ? cache->miss_ticks : 300) * (1 + 0.05 * normal(&cache->random));
	}
	cache->burst -= cache->burst > 0;
}

static struct error *search_in(struct cache *cache, struct color_search *search)
{
	*search = (struct color_search){ probe,
					 cache,
					 .cache_pages = 256,
					 .inner_pages = 16,
					 .random = cache->random,
					 .deadline_ns = UINT64_MAX };
	for (size_t i = 0; i < sizeof(cache->frames); i++) {
		cache->frames[i] = (char)random_below(&cache->random, cache->colors);
		vec_push(&search->pages, &cache->frames[i]);
	}
	return color_search_run(search);
}

/* Checks that each found color is one true color, and that nearly all pages get theirs. */
static void assert_true_colors(const struct cache *cache, const struct color_search *search)
{
	uint32_t *colors = memset(scoped(xcalloc(search->pages.count, sizeof(*colors))), 0xff,
				  search->pages.count * sizeof(*colors));
	size_t right = 0, wrong = 0;

	assert_int_equal(search->colors.count, cache->colors);
	for (uint32_t color = 0; color < cache->colors; color++)
		color_search_label(search, color, search->pages.at, search->pages.count, colors);
	for (size_t i = 0; i < search->pages.count; i++) {
		if (colors[i] != COLOR_UNKNOWN)
			++*(*search->pages.at[i] == *search->colors.at[colors[i]].witnesses.at[0] ?
				    &right :
				    &wrong);
	}
	assert_between((double)right / (double)search->pages.count, 0.95, 1);
	assert_between((double)wrong / (double)search->pages.count, 0, 0.005);
}

TEST(the_colors_are_found_despite_bursts_of_noise)
{
	for (uint64_t seed = 0; seed < 10; seed++) {
		CLEANUP(color_search_deinit) struct color_search search;
		struct cache cache = { 16 << seed % 2, 16 >> seed % 2, 0.05, 700,
				       .random = { seed } };

		assert_ok(search_in(&cache, &search));
		assert_true_colors(&cache, &search);
	}
}

TEST(in_heavy_noise_the_search_refuses_or_is_right)
{
	int refusals = 0;

	for (uint64_t seed = 0; seed < 10; seed++) {
		CLEANUP(color_search_deinit) struct color_search search;
		struct cache cache = { 16, 16, 0.4 * (double)(seed + 1), 700, .random = { seed } };
		struct error *error = search_in(&cache, &search);

		refusals += error != NULL;
		cache.noise = cache.burst = 0;
		if (error)
			assert_error(error, STATUS_MACHINE, "cannot be found by timing");
		else
			assert_true_colors(&cache, &search);
	}
	assert_in_range(refusals, 1, 10);
}

TEST(a_cache_that_timing_does_not_show_is_refused)
{
	CLEANUP(color_search_deinit) struct color_search search;
	struct cache cache = { 16, 16, .miss_ticks = 320 };

	assert_error(search_in(&cache, &search), STATUS_MACHINE, "cannot be told from a hit");
}

TEST(the_check_notices_frames_that_have_moved)
{
	CLEANUP(color_search_deinit) struct color_search search;
	struct cache cache = { 16, 16, .miss_ticks = 700 };

	assert_ok(search_in(&cache, &search));
	assert_true(color_search_check(&search));
	for (size_t i = 0; i < sizeof(cache.frames) / 4; i++)
		cache.frames[i] = (char)random_below(&cache.random, cache.colors);
	assert_false(color_search_check(&search));
}
