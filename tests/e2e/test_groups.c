/* Footprints that are too large to measure page by page. See targets/needle.c. */
#include "harness.h"

#define NEEDLE "--no-plot", "--backend=evict", "--regions=data", target("needle"), "work"
#define PAGES 3000
#define HOT_PAGE 1234

static int count_grouped(const json_t *profile)
{
	int grouped = 0;
	json_t *page;
	size_t i;

	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		if (number_at(page, "group_pages") == 1)
			continue;
		grouped++;
		assert_true(json_is_null(json_object_get(page, "mean_ns")));
		assert_true(json_is_false(json_object_get(page, "significant")));
		assert_true(number_at(page, "impact_low") <= 0);
	}
	return grouped;
}

TEST(the_page_in_use_is_measured_alone_and_most_others_in_groups)
{
	const char *table = succeeds(bbprof("profile", QUICK, NEEDLE)).out;
	json_t *profile = load(PROFILE);

	assert_contains(table, "only in groups");
	assert_true(json_is_true(json_object_get(profile, "complete")));
	assert_in_range(json_array_size(json_object_get(profile, "pages")), PAGES, PAGES + 4);
	assert_in_range(count_grouped(profile), 1, PAGES);
	assert_int_equal(number_at(page_of(profile, "straw", HOT_PAGE), "group_pages"), 1);

	succeeds(bbprof("profile", QUICK, "--append", "--time-limit=3", NEEDLE));
	assert_true(number_at(page_of(load(PROFILE), "straw", HOT_PAGE), "samples") >= 1);
	assert_in_range(json_array_size(json_object_get(load(PROFILE), "pages")), PAGES, PAGES + 4);
	succeeds(bbprof("report", PROFILE));
	assert_contains(succeeds(bbprof("show", "--by=object", PROFILE)).out, "straw");
}

TEST(the_hot_page_comes_first)
{
	simulate_cache();
	succeeds(bbprof("profile", NEEDLE));

	json_t *profile = load(PROFILE), *hot = page_of(profile, "straw", HOT_PAGE);

	assert_ptr_equal(json_array_get(json_object_get(profile, "pages"), 0), hot);
	assert_true(json_is_true(json_object_get(hot, "significant")));
}

TEST(access_samples_leave_system_calls_alone)
{
	struct finished run = { 0 };

	/* The time limit only keeps the test short, and a slow machine needs a longer one. */
	for (int limit_s = 5; limit_s <= 45; limit_s *= 3) {
		run = bbprof("profile", formatted("--time-limit=%d", limit_s), "--no-allocations",
			     NEEDLE, "--", "pipe");
		if (run.status != STATUS_FAILED || !strstr(run.err, "the time limit ended before"))
			break;
	}
	succeeds(run);
	assert_int_equal(access("needle.failed", F_OK), -1);
}

TEST(exhaustive_means_no_groups)
{
	succeeds(bbprof("profile", "--exhaustive", "--time-limit=1", NEEDLE));
	assert_int_equal(count_grouped(load(PROFILE)), 0);
	assert_true(json_is_false(json_object_get(load(PROFILE), "complete")));
}
