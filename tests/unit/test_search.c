/* The search, against a simulated back end whose true impacts are known. */
#include "noise.h"
#include "search/search.h"
#include "support.h"

#define BASE_NS 1e6
#define HOT_PAGES 32

struct world {
	struct random random;
	size_t pages;
	bool dilutes;
	uint32_t hot_access_samples; /* on average, beside one for every fourth page */
	double scatter; /* of an impact, beyond the usual tenth */
	uint64_t samples;
	double *impacts;
	double clock;
	struct search search;
	uint64_t trials;
};

/* A group of n dilutes each page to between 1/n and 1/sqrt(n), as measured under evict. */
static struct error *simulate(void *context, const uint32_t *pages, size_t count,
			      struct outcome *outcome)
{
	struct world *world = context;
	double impact = 0;

	for (size_t i = 0; i < count; i++)
		impact +=
			world->impacts[pages[i]] * (world->dilutes ? pow((double)count, -0.75) : 1);
	*outcome = (struct outcome){ .ns = BASE_NS *
					   (noisy_call(&world->random, world->clock++) +
					    impact * (1 + 0.1 * normal(&world->random)) *
						    exp(world->scatter * normal(&world->random))) };
	return NULL;
}

static void hide_hot_pages(struct world *world, size_t count, double min, double max)
{
	world->impacts = scoped(xcalloc(world->pages, sizeof(double)));
	for (size_t stretch = world->pages / (count ?: 1), i = 0; i < count; i++)
		world->impacts[i * stretch + random_below(&world->random, stretch)] =
			min + (max - min) * uniform(&world->random);
}

static void explore(struct world *world)
{
	struct sampler sampler = { .random = { random_next(&world->random) } };

	search_deinit(&world->search);
	world->search = (struct search){ .trial = simulate,
					 .context = world,
					 .direction = DIRECTION_SLOWER,
					 .dilutes = world->dilutes,
					 .samples = world->samples };
	for (uint32_t page = 0; page < world->pages; page++) {
		uint32_t seen = world->hot_access_samples && !random_below(&world->random, 4);

		if (world->impacts[page] > 0)
			seen += random_below(&world->random, 2 * world->hot_access_samples + 1);
		vec_push(&world->search.candidates, page, .access_samples = seen);
	}
	assert_ok(search_run(&world->search, &sampler));
	world->trials = sampler.trials;
	sampler_deinit(&sampler);
}

static double truth(const struct world *world, size_t candidate)
{
	return world->impacts[world->search.candidates.at[candidate].page];
}

/* The single pages that are called significant, rightly or wrongly. */
static int count_finds(const struct world *world, bool right)
{
	int finds = 0;

	vec_each(group, &world->search.groups)
		finds += group->count == 1 && group->effect.significant &&
			 (truth(world, group->first) > 0) == right;
	return finds;
}

static void assert_recall(struct world world, double min_impact, int min_finds)
{
	for (int experiment = 0; experiment < 5; experiment++) {
		hide_hot_pages(&world, HOT_PAGES, min_impact, 4 * min_impact);
		explore(&world);
		assert_in_range(count_finds(&world, true), min_finds, HOT_PAGES);
		assert_in_range(count_finds(&world, false), 0, 1);
		assert_in_range(world.trials, 1, 3000);
	}
	search_deinit(&world.search);
}

TEST(hot_pages_are_found_among_65536_by_time_alone)
{
	assert_recall((struct world){ { 1 }, .pages = 65536 }, 0.15, 30);
}

TEST(access_samples_lead_to_pages_that_a_large_group_would_dilute)
{
	assert_recall((struct world){ { 2 }, 65536, true, .hot_access_samples = 60 }, 0.15, 30);
}

TEST(small_groups_find_them_in_spite_of_dilution)
{
	assert_recall((struct world){ { 3 }, 900, .dilutes = true }, 0.15, 30);
}

TEST(a_large_impact_that_scatters_is_sampled_until_it_is_proven)
{
	struct world world = { { 6 }, 3000, true, 60, .scatter = 0.7 };

	for (int experiment = 0; experiment < 10; experiment++) {
		hide_hot_pages(&world, 1, 2, 3);
		explore(&world);
		assert_int_equal(count_finds(&world, true), 1);
	}
	search_deinit(&world.search);
}

TEST(pages_that_matter_get_the_samples_that_were_asked_for)
{
	struct world world = { { 7 }, 2000, true, 60, .samples = 9 };

	hide_hot_pages(&world, 4, 1, 2);
	explore(&world);
	assert_int_equal(count_finds(&world, true), 4);
	vec_each(group, &world.search.groups) {
		if (group->count == 1 && truth(&world, group->first) > 0)
			assert_int_equal(group->samples.count, 9);
	}
	search_deinit(&world.search);
}

TEST(where_nothing_matters_little_is_claimed_and_the_search_ends)
{
	struct world world = { .random = { 4 } };
	uint64_t trials = 0;
	int alarms = 0;

	for (int experiment = 0; experiment < 100; experiment++) {
		world.pages = 10U << experiment % 5 * 2;
		world.dilutes = experiment % 2;
		hide_hot_pages(&world, 0, 0, 0);
		explore(&world);
		alarms += count_finds(&world, false) > 0;
		trials += world.trials;
	}
	assert_in_range(alarms, 0, 4);
	assert_in_range(trials / 100, 1, 1000);
	search_deinit(&world.search);
}

struct coverage {
	double held, all;
};

static void tally(struct coverage *coverage, struct estimate estimate, double true_value)
{
	coverage->held += estimate.low <= true_value && true_value <= estimate.high;
	coverage->all++;
}

TEST(intervals_hold_the_truth_although_the_samples_are_chosen)
{
	struct coverage alone = { 0 }, found = { 0 }, grouped = { 0 };
	struct world world = { .random = { 5 } };

	for (int experiment = 0; experiment < 60; experiment++) {
		const struct search *search = &world.search;

		world.pages = 100U << experiment % 3 * 2;
		world.dilutes = experiment % 2;
		hide_hot_pages(&world, 50, 0, 0.4);
		explore(&world);
		vec_each(group, &search->groups) {
			const struct group *evidence = search_evidence(search, group);

			for (size_t i = 0; !group->split && i < group->count; i++)
				tally(evidence->count > 1 ? &grouped : &alone,
				      evidence->count > 1 ? search_share(search, evidence) :
							    evidence->effect.change,
				      truth(&world, group->first + i));
			if (group->count == 1 && group->effect.significant)
				tally(&found, group->effect.change, truth(&world, group->first));
		}
	}
	assert_between(alone.held / alone.all, 0.95, 1);
	assert_between(found.held / found.all, 0.92, 0.99);
	assert_between(grouped.held / grouped.all, 0.95, 1);
	search_deinit(&world.search);
}
