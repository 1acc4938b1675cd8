/* The cost of a cold start, and what rank, diff and report make of it. */
#include "harness.h"

#define COLD "profile", "--backend=cold", "--no-plot", "--regions=heap,data"

static json_t *object_at(const json_t *profile, size_t index)
{
	return json_array_get(json_object_get(profile, "objects"), index);
}

/* Checks that the second array comes first, and the table next, at about their simulated costs. */
static void check_objects(const json_t *profile)
{
	const json_t *array = object_at(profile, 0), *table = object_at(profile, 1);

	assert_string_equal(text_at(profile, "verdict"), "found");
	assert_contains(text_at(array, "name"), "make_array (objects.c:");
	assert_contains(text_at(array, "name"), ") from main (objects.c:");
	assert_true(json_is_true(json_object_get(array, "significant")));
	assert_string_equal(text_at(table, "name"), "table");
	assert_between(number_at(array, "cold_cost_ns"), 8e6, 64e6);
	assert_true(number_at(profile, "cold_ns") > number_at(profile, "warm_ns") + 8e6);
}

TEST(the_cold_back_end_needs_one_core_and_tells_arrays_of_one_helper_apart)
{
	simulate_cache();

	struct finished run =
		succeeds(run_with(PREPARED(use_one_core), "profile", "-n4", "--no-plot",
				  "--regions=heap,data", target("objects"), "work"));
	json_t *profile = load(PROFILE), *object;
	size_t arrays = 0, i;

	assert_string_equal(text_at(profile, "backend"), "cold");
	check_objects(profile);
	json_array_foreach(json_object_get(profile, "objects"), i, object)
		arrays += strstr(text_at(object, "name"), "make_array") != NULL;
	assert_int_equal(arrays, 3);
	assert_contains(text_at(object_at(profile, 1), "source"), "objects.c:");
	assert_contains(run.out, "when it starts cold");
	require_gnuplot();
	check_views(PROFILE, "The costliest object is make_array");
}

TEST(a_default_profile_leads_with_the_cold_start)
{
	simulate_cache();

	char *out = succeeds(run_with(PREPARED(use_two_cores), "profile", "-n4", "--no-plot",
				      "--regions=heap,data", target("objects"), "work"))
			    .out;

	check_objects(load(PROFILE));
	assert_string_not_equal(text_at(load(PROFILE), "backend"), "cold");
	assert_contains(out, "Objects, by");
	assert_contains(strstr(out, "Objects, by"), "Pages, by");
	succeeds(run_with(PREPARED(use_two_cores), "profile", QUICK, "--append",
			  "--regions=heap,data", target("objects"), "work"));
	check_objects(load(PROFILE));
}

TEST(each_call_of_a_range_starts_cold_and_rank_follows_a_cold_profile)
{
	simulate_cache();
	succeeds(bbprof(COLD, "-n3", "--call=1-2", "--restart=exec", target("objects"), "work"));
	check_objects(load(PROFILE));
	assert_contains(succeeds(bbprof("rank", "--no-plot", "-n5", "--call=1",
					"--max-slowdown=800%", target("objects"), "work"))
				.out,
			"A slowdown of at most 800.0% takes 1 cached page");

	json_t *ranking = load("bbprof-rank.json");

	assert_string_equal(text_at(ranking, "backend"), "cold");
	assert_true(number_at(ranking, "max_slowdown") == 8);
	assert_true(number_at(ranking, "sufficient_pages") == 1);
	assert_between(number_at(ranking, "working_set_slowdown"), 0, 2);
}

TEST(time_in_the_kernel_is_named_when_it_is_the_answer)
{
	assert_contains(
		succeeds(bbprof(COLD, "-n1", target("objects"), "work", "--", "syscalls")).out,
		"spent in its 1 system call");
	succeeds(bbprof(COLD, "-n1", target("objects"), "work", "--", "faults"));
	assert_between(number_at(load(PROFILE), "page_faults"), 0x1p25 / getpagesize(),
		       0x1p25 / getpagesize() + 20);
}

TEST(a_shared_page_is_named_for_what_is_used)
{
	succeeds(bbprof("profile", QUICK, "--backend=cold", "--regions=heap,text",
			target("objects"), "work", "--", "shared"));
	assert_contains(read_file(PROFILE, NULL), "\"object\": \"make_busy (objects.c:");
	assert_null(strstr(read_file(PROFILE, NULL), "make_unused"));
	assert_contains(read_file(PROFILE, NULL), "\"object\": \"work\"");
}

TEST(sealed_memory_does_not_keep_accesses_from_being_sampled)
{
	succeeds(bbprof("profile", QUICK, "--backend=cold", "--regions=heap", target("objects"),
			"work", "--", "sealed", "shared"));
	assert_contains(read_file(PROFILE, NULL), "\"object\": \"make_busy (objects.c:");
}

TEST(a_call_that_reads_its_cpu_clock_is_not_repeated_in_a_fork)
{
	succeeds(bbprof(COLD, "-n1", target("objects"), "work", "--", "clock"));
	assert_string_equal(text_at(load(PROFILE), "restart"), "exec");
	assert_contains(text_at(load(PROFILE), "restart_reason"), "clock_gettime");
}

TEST(temporary_files_are_known_again_in_each_run)
{
	succeeds(bbprof("profile", QUICK, "--restart=exec", "--regions=file", target("objects"),
			"work", "--", "files"));

	const char *page = read_file(PROFILE, NULL);

	assert_int_equal(json_array_size(json_object_get(load(PROFILE), "pages")), 3);
	assert_contains(page, "\"mapping\": \"data.");
	assert_contains(page, "same (deleted):2");
	succeeds(bbprof("profile", QUICK, "--append", "--restart=exec", "--regions=file",
			target("objects"), "work", "--", "files"));
	assert_int_equal(json_array_size(json_object_get(load(PROFILE), "pages")), 3);
}

TEST(options_that_need_a_page_to_stay_uncached_are_refused)
{
	fails_with(bbprof(COLD, "--mode=keep", target("objects"), "work"), 2, "--mode keep");
	fails_with(bbprof(COLD, "--phases=make_array", target("objects"), "work"), 2, "--phases");
}

/* Writes a profile with one page whose impact lies within @high, and with the given @keys. */
static void write_profile(const char *path, const char *function, double high, const char *keys)
{
	write_text(path,
		   formatted("{\"format\": \"bbprof\", \"version\": 1, \"kind\": \"profile\", %s"
			     "\"target\": {\"program\": \"app\", \"function\": \"%s\"}, \"pages\": "
			     "[{\"region\": \"heap\", "
			     "\"mapping\": \"[heap]\", \"offset\": 0, \"impact\": 0, "
			     "\"impact_low\": %g, \"impact_high\": %g}]}",
			     keys, function, -high, high));
}

TEST(nothing_matters_only_if_the_data_exclude_an_effect)
{
	write_profile("narrow.json", "f", 0.01, "");
	write_profile("wide.json", "f", 0.1, "");
	write_profile("cut.json", "f", 0.01, "\"complete\": false, ");
	assert_contains(succeeds(bbprof("show", "narrow.json")).out, "No page matters");
	assert_contains(succeeds(bbprof("show", "wide.json")).out, "4 times the samples");
	assert_contains(succeeds(bbprof("show", "cut.json")).out, "Inconclusive");
	assert_contains(succeeds(bbprof("show", "--by=object", "cut.json")).out, "Inconclusive");
}

TEST(one_page_is_no_answer_on_a_machine_with_two_speeds)
{
	const char *page =
		"{\"region\": \"heap\", \"mapping\": \"[heap]\", \"impact_high\": 0.9, \"offset\":";

	for (int slow = 8; slow <= 13; slow += 5) {
		write_text(
			PROFILE,
			formatted("{\"format\": \"bbprof\", \"version\": 1, \"kind\": \"profile\", "
				  "\"target\": {\"program\": \"app\", \"function\": \"f\"}, "
				  "\"controls\": {\"trial_ns\": [8, 8, 8, %d, %d, %d], "
				  "\"reference_ns\": [8, 8, 8, 8, 8, 8]}, "
				  "\"pages\": [%s 0, \"impact\": 0.8, \"significant\": true}, %s "
				  "1, \"impact\": 0.2}, %s 2, \"impact\": 0.2}]}",
				  slow, slow, slow, page, page, page));
		assert_contains(succeeds(bbprof("show", PROFILE)).out,
				slow == 8 ? "1 of 3 touched pages matters" :
					    "may hide the impact of 2 of 3 pages");
	}
}

TEST(diff_fails_only_for_a_change_beyond_the_limit_and_the_noise)
{
	write_profile("base.json", "f", 0.01, "\"warm_ns\": 1000, \"cold_ns\": 2000, ");
	write_profile("noise.json", "f", 0.01, "\"warm_ns\": 1120, \"cold_ns\": 2000, ");
	write_profile("warm.json", "f", 0.01, "\"warm_ns\": 1250, \"cold_ns\": 2000, ");
	write_profile("cold.json", "f", 0.01, "\"warm_ns\": 1000, \"cold_ns\": 2500, ");
	write_profile("untimed.json", "f", 0.01, "");
	succeeds(bbprof("diff", "--fail-above=10%", "base.json", "noise.json"));
	succeeds(bbprof("diff", "--fail-above=10%", "warm.json", "base.json"));
	succeeds(bbprof("diff", "base.json", "warm.json"));
	fails_with(bbprof("diff", "--fail-above=10%", "base.json", "warm.json"), 4,
		   "runtime has grown by 25.0%");
	fails_with(bbprof("diff", "--fail-above=10%", "base.json", "cold.json"), 4,
		   "cold time has grown");
	fails_with(bbprof("diff", "--fail-above=10%", "base.json", "untimed.json"), 2, "lacks it");

	const char *ranking = built("tests/results/v1/rank.json");

	assert_contains(succeeds(bbprof("diff", "--fail-above=10%", ranking, ranking)).out,
			"working set went from 44");
	fails_with(bbprof("diff", ranking, "base.json"), 2, "base.json");
}

TEST(a_report_of_many_results_starts_with_one_table)
{
	write_profile("b.json", "zeta", 0.01, "\"baseline_ns\": 1000, \"then\": \"kill\", ");
	write_profile("a.json", "alpha", 0.01, "\"baseline_ns\": 1000, ");
	succeeds(bbprof("report", "b.json", "a.json"));

	const char *page = read_file("b.html", NULL);

	assert_contains(page, "<h1>2 results</h1>\n<h3>By function and machine");
	assert_true(strstr(page, "<td>alpha in app") < strstr(page, "<td>zeta in app"));
	assert_contains(page, "--then kill");
}
