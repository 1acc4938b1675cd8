/* Where pages really end up, on a machine without the module. */
#include "frame_observer.h"

#define POOL "colors:5-6/64"
#define ZONE COLORS_ZONE(5, 6, 64)

TEST(a_plain_run_has_no_such_pattern)
{
	require_root();
	rank_every_second_page();

	struct watch seen = watch(start(((struct launch){ target("placed"), NULL }), NULL), NULL);

	assert_int_equal(seen.count, 1);
	assert_false(has_top_in(seen.sightings, STAGE_INSIDE, ZONE));
	assert_int_equal(count_in(seen.sightings, STAGE_INSIDE, COLORS_ZONE(0, 0, 1)),
			 GROUPS * GROUP_PAGES);
}

TEST(run_and_migrate_move_the_top_pages_and_no_others)
{
	require_root();

	const char *top = rank_every_second_page();

	assert_run_places(top, POOL, ZONE, STAGE_AFTER, NULL);
	assert_contains(read_file(".err", NULL), "a fork or compaction can undo");
	assert_migrate_places(top, "colors:21-22/64", COLORS_ZONE(21, 22, 64), "snapshot");
	assert_migrate_places(top, "colors:35-36/64", COLORS_ZONE(35, 36, 64), "exec");
	assert_true(has_warning(load("bbprof-migrate.json"), "not_pinned"));
}

TEST(the_rest_goes_to_its_own_pool_and_colors_are_used_evenly)
{
	require_root();

	const char *top = rank_every_second_page();
	struct watch seen = watch_placing(NULL, "run", "--top", top, "--pool", POOL,
					  "--rest=colors:9/16", target("placed"), "work");

	assert_true(has_top_in(seen.sightings, STAGE_AFTER, ZONE));
	assert_int_equal(count_in(seen.sightings, STAGE_AFTER, COLORS_ZONE(9, 9, 16)),
			 GROUPS * GROUP_PAGES / 2);
	assert_in_range(count_in(seen.sightings, STAGE_AFTER, COLORS_ZONE(5, 5, 64)), 10, 14);
	assert_string_equal(seen.run.out, read_file("plain", NULL));
}

TEST(the_move_back_end_moves_one_page_at_a_time)
{
	const struct zone zone = COLORS_ZONE(77, 77, 512);
	bool moved[GROUP_PAGES] = { 0 };

	require_root();
	write_text("watched", "");

	struct watch seen = watch(start((struct launch){ 0 }, "profile", QUICK, "--backend=move",
					"--pool=colors:77/512", "--mode=drop", "--regions=heap",
					target("placed"), "work"),
				  NULL);

	for (struct sighting *sighting = seen.sightings; sighting->pid; sighting++) {
		assert_in_range(count_in(sighting, STAGE_INSIDE, zone), 0, 4);
		for (int page = 0; page < GROUP_PAGES; page++)
			moved[page] |=
				zone_has(zone, sighting->frames[STAGE_INSIDE][GROUP_HEAP][page]);
	}
	for (int page = 0; page < GROUP_PAGES; page++)
		assert_true(moved[page]);
	assert_string_equal(text_at(load(PROFILE), "pool"), "colors:77/512");
	assert_contains(seen.run.out, "time added when only that page is in colors:77/512");
}
