#include "pool/color_search.h"

#include <math.h>
#include <sys/param.h>

#include "stats/summary.h"
#include "util/clock.h"

/* One reading of a set serves this many pages. More would begin to evict each other. */
#define BATCH_PAGES 16U
/* A page is evicted if it misses in this many probes in a row. */
#define REPEATS 3
#define MAX_NOISY_PROBES 40
/* A miss must take this many times as long as a hit, and the threshold lies this far between. */
#define MIN_MISS_RATIO 1.4
#define THRESHOLD_SHARE 0.4
/* The threshold is at most this many hits, since the misses that set it may go as far as memory. */
#define MAX_THRESHOLD_RATIO 1.6
/* This many times the cache's size evicts any page. */
#define FLOODING_CACHES 3
/* The most pages in an eviction set. It is twice the ways of any second-level cache. */
#define MAX_GATHERED 48U
#define MIN_WITNESSES 8U
#define MAX_WITNESSES 32U
/* The colors must hold this share of all pages, and a check must sort this share correctly. */
#define MIN_COVERAGE 0.97
#define MIN_AGREEMENT 0.93
/* The search fails after this many failures in a row. */
#define MAX_FAILURES 8

/* Returns a view of the first @count @pages, which must not be freed. */
static page_list prefix(const page_list *pages, size_t count)
{
	return (page_list){ pages->at, .count = MIN(count, pages->count) };
}

static void shuffle(struct color_search *search, page_list *pages)
{
	for (size_t left = pages->count; left > 1; left--) {
		size_t other = random_below(&search->random, left);
		char *page = pages->at[other];

		pages->at[other] = pages->at[left - 1];
		pages->at[left - 1] = page;
	}
}

/* Probes the @count @pages, at most a batch, and returns how many of them have missed. */
static size_t probe_batch(const struct color_search *search, const page_list *set,
			  char *const *pages, size_t count, bool *missed)
{
	double ticks[BATCH_PAGES];
	size_t misses = 0;

	search->probe(search->context, set, pages, count, ticks);
	for (size_t i = 0; i < count; i++)
		misses += missed[i] = ticks[i] > search->threshold_ticks;
	return misses;
}

/*
 * Like probe_batch(), but believes misses only if a control probe right after them has none. Other
 * work on the core comes in bursts, which spoil both. If the core is never quiet, no page counts.
 */
static void probe_when_quiet(const struct color_search *search, const page_list *set,
			     char *const *pages, size_t count, bool *missed)
{
	page_list harmless = prefix(&search->pages, search->inner_pages);
	bool control[BATCH_PAGES];

	for (int tries = 0; tries < MAX_NOISY_PROBES; tries++) {
		if (!probe_batch(search, set, pages, count, missed) ||
		    !probe_batch(search, &harmless, search->pages.at + harmless.count, BATCH_PAGES,
				 control))
			return;
	}
	memset(missed, false, count);
}

/* Sets @evicted[i] for each of the @count @pages that @set evicts, and clears it for the others. */
static void find_evicted(const struct color_search *search, const page_list *set,
			 char *const *pages, size_t count, bool *evicted)
{
	memset(evicted, true, count);
	for (int repeat = 0; repeat < REPEATS; repeat++) {
		for (size_t next = 0; next < count;) {
			size_t indices[BATCH_PAGES], batched = 0;
			char *batch[BATCH_PAGES];
			bool missed[BATCH_PAGES];

			for (; next < count && batched < BATCH_PAGES; next++) {
				indices[batched] = next;
				batch[batched] = pages[next];
				batched += evicted[next];
			}
			if (batched)
				probe_when_quiet(search, set, batch, batched, missed);
			for (size_t i = 0; i < batched; i++)
				evicted[indices[i]] = missed[i];
		}
	}
}

/* Decides by the majority of three tests, since one wrong answer would mislead a whole search. */
static bool evicts(const struct color_search *search, page_list set, char *page)
{
	int votes[2] = { 0 };

	while (MAX(votes[false], votes[true]) < 2) {
		bool evicted;

		find_evicted(search, &set, &page, 1, &evicted);
		votes[evicted]++;
	}
	return votes[true] == 2;
}

/* Returns those of @pages that @set evicts, for the caller to free. */
static page_list evicted_by(const struct color_search *search, page_list set,
			    const page_list *pages)
{
	AUTO_FREE bool *evicted = xcalloc(pages->count, sizeof(*evicted));
	page_list members = { 0 };

	find_evicted(search, &set, pages->at, pages->count, evicted);
	for (size_t i = 0; i < pages->count; i++) {
		if (evicted[i])
			vec_push(&members, pages->at[i]);
	}
	return members;
}

/*
 * Returns the length of the shortest prefix of @pages that evicts @page, or 0 if none does. It is
 * known to be longer than @low, and likely to be no longer than @guess.
 */
static size_t shortest_prefix(const struct color_search *search, const page_list *pages, char *page,
			      size_t low, size_t guess)
{
	size_t max = MIN(pages->count, FLOODING_CACHES * search->cache_pages),
	       high = MIN(guess, max);

	while (!evicts(search, prefix(pages, high), page)) {
		if (high == max)
			return 0;
		low = high;
		high = MIN(2 * high, max);
	}
	while (low + 1 < high) {
		size_t middle = (low + high) / 2;

		*(evicts(search, prefix(pages, middle), page) ? &high : &low) = middle;
	}
	return high;
}

/*
 * Moves pages of the color of @page to the front of @pages until those alone evict it, and returns
 * how many they are, or 0. The page that ends the shortest evicting prefix has that color. If noise
 * picks a wrong one, it only makes the result longer.
 */
static size_t gather_color(struct color_search *search, page_list *pages, char *page)
{
	size_t length = MIN(search->cache_pages, pages->count / 4);

	for (size_t found = 0; found <= MAX_GATHERED && found < pages->count; found++) {
		if (found && evicts(search, prefix(pages, found), page))
			return found;
		shuffle(search, &(page_list){ pages->at + found, .count = pages->count - found });
		length = shortest_prefix(search, pages, page, found, MAX(length, found + 1));
		if (!length)
			break;

		char *last = pages->at[length - 1];

		pages->at[length - 1] = pages->at[found];
		pages->at[found] = last;
	}
	return 0;
}

/* Removes from @pages those in @members, which are in the same order. */
static void remove_members(page_list *pages, const page_list *members)
{
	size_t kept = 0, next = 0;

	vec_each(page, pages) {
		if (next < members->count && members->at[next] == *page)
			next++;
		else
			pages->at[kept++] = *page;
	}
	pages->count = kept;
}

/* Finds the color of the last of @unsorted, and removes its pages. Returns whether that worked. */
static bool add_color(struct color_search *search, page_list *unsorted)
{
	page_list others = prefix(unsorted, unsorted->count - 1);
	char *page = unsorted->at[others.count];
	size_t gathered = gather_color(search, &others, page);

	if (!gathered)
		return false;

	/* The gathered pages evict only now and then, but what they evict has mostly the right
	 * color. */
	page_list likely AUTO_VEC = evicted_by(search, prefix(&others, gathered), &others);

	/* Among those, sets are short and seldom suffer from noise, so a second color drops out. */
	gathered = gather_color(search, &likely, page);
	if (!gathered)
		return false;

	page_list members AUTO_VEC = evicted_by(search, prefix(&likely, gathered + 1), &others);
	page_list set = prefix(&members, MIN(2 * gathered, MAX_GATHERED));

	if (members.count < set.count + MIN_WITNESSES || !evicts(search, set, page))
		return false;

	struct found_color color = { 0 };

	vec_each(member, &set)
		vec_push(&color.eviction_set, *member);
	remove_members(unsorted, &set);
	for (int pass = 0; pass < 2; pass++) {
		page_list more AUTO_VEC = evicted_by(search, set, unsorted);

		for (size_t i = 0; i < more.count && color.witnesses.count < MAX_WITNESSES; i++)
			vec_push(&color.witnesses, more.at[i]);
		remove_members(unsorted, &more);
	}
	vec_append(&search->colors, color);
	return true;
}

/* Returns a @quantile of the time to access a page after @count others have been read. */
static double typical_ticks(struct color_search *search, size_t count, double quantile)
{
	page_list set = prefix(&search->pages, count);
	double ticks[8 * BATCH_PAGES];

	for (size_t first = 0; first < ARRAY_SIZE(ticks); first += BATCH_PAGES)
		search->probe(search->context, &set, search->pages.at + count + first, BATCH_PAGES,
			      ticks + first);
	return summary_quantile(ticks, ARRAY_SIZE(ticks), quantile);
}

static void forget_colors(struct color_search *search)
{
	vec_each(color, &search->colors) {
		vec_free(&color->eviction_set);
		vec_free(&color->witnesses);
	}
	vec_free(&search->colors);
}

/* Returns why the search has failed, or NULL. */
static const char *attempt(struct color_search *search)
{
	page_list unsorted AUTO_VEC = { 0 };

	forget_colors(search);

	shuffle(search, &search->pages);

	double hit = typical_ticks(search, search->inner_pages, 0.5);
	double miss = typical_ticks(search, FLOODING_CACHES * search->cache_pages, 0.1);

	if (miss <= MIN_MISS_RATIO * hit)
		return "a miss in the cache cannot be told from a hit";
	search->threshold_ticks =
		fmin(hit + THRESHOLD_SHARE * (miss - hit), MAX_THRESHOLD_RATIO * hit);
	vec_each(page, &search->pages)
		vec_push(&unsorted, *page);
	/* The smallest color that can be found has a set and its witnesses. */
	for (int failures = 0; unsorted.count > 2 * MIN_WITNESSES && failures < MAX_FAILURES &&
			       clock_now_ns() < search->deadline_ns;) {
		shuffle(search, &unsorted);
		failures = add_color(search, &unsorted) ? 0 : failures + 1;
	}
	if ((double)unsorted.count > (1 - MIN_COVERAGE) * (double)search->pages.count)
		return "some pages could not be sorted into a color";
	/* A cache is indexed by address bits, so another count means that colors were mixed up. */
	if (search->colors.count < 2 || !powerof2(search->colors.count))
		return "the colors that were found do not fit a cache";
	return color_search_check(search) ? NULL :
					    "the colors that were found contradict each other";
}

struct error *color_search_run(struct color_search *search)
{
	const char *failure = attempt(search);

	if (!failure)
		return NULL;
	forget_colors(search);
	return error_new(STATUS_MACHINE,
			 "try again when this core and its sibling threads are idle, or choose "
			 "another with --cpu",
			 "the cache's colors cannot be found by timing, because %s", failure);
}

bool color_search_check(const struct color_search *search)
{
	double right = 0, all = 0;

	vec_each(color, &search->colors) {
		bool evicted[MAX_WITNESSES], is_wrong[MAX_WITNESSES] = { 0 };
		size_t count = color->witnesses.count, agreeing = 0;

		vec_each(other, &search->colors) {
			find_evicted(search, &other->eviction_set, color->witnesses.at, count,
				     evicted);
			for (size_t i = 0; i < count; i++)
				is_wrong[i] |= evicted[i] != (other == color);
		}
		for (size_t i = 0; i < count; i++)
			agreeing += !is_wrong[i];
		if (count < MIN_WITNESSES || 4 * agreeing < 3 * count)
			return false;
		right += (double)agreeing;
		all += (double)count;
	}
	return right >= MIN_AGREEMENT * all;
}

void color_search_label(const struct color_search *search, uint32_t color, char *const *pages,
			size_t count, uint32_t *colors)
{
	page_list unknown AUTO_VEC = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (colors[i] == COLOR_UNKNOWN)
			vec_push(&unknown, pages[i]);
	}

	page_list members AUTO_VEC =
		evicted_by(search, search->colors.at[color].eviction_set, &unknown);
	/* A page that the next color's set evicts too is slow for another reason. */
	page_list slow AUTO_VEC = evicted_by(
		search, search->colors.at[(color + 1) % search->colors.count].eviction_set,
		&members);

	remove_members(&members, &slow);
	for (size_t i = 0, next = 0; i < count && next < members.count; i++) {
		if (pages[i] == members.at[next]) {
			colors[i] = color;
			next++;
		}
	}
}

void color_search_deinit(struct color_search *search)
{
	forget_colors(search);
	vec_free(&search->pages);
}
