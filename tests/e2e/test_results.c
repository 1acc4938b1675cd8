/* What can be done with a saved profile: append to it, rank by it, show it and plot it. */
#include "harness.h"

#define RANK "bbprof-rank.json"
#define HOSTILE "a b'\"`touch pwned`$(touch pwned);<&>@x_^{\\\n\033[31m\xc3\xa9\xff"

static double runtime_at(const json_t *rank, size_t index)
{
	return number_at(json_array_get(json_object_get(rank, "points"), index), "runtime_ns");
}

TEST(append_adds_samples)
{
	succeeds(bbprof("profile", "--no-plot", "--append", "--mode=drop", "-n2", target("chase"),
			"work"));

	double trials = number_at(load(PROFILE), "trials");

	succeeds(bbprof("profile", "--no-plot", "--append", "--mode=drop", "-n3", "--regions=data",
			target("chase"), "work"));

	json_t *profile = load(PROFILE), *page;
	size_t i;

	json_array_foreach(json_object_get(profile, "pages"), i, page)
		assert_int_equal(number_at(page, "samples"),
				 strcmp(text_at(page, "region"), "data") == 0 ? 5 : 2);
	assert_true(number_at(profile, "trials") > trials);
	assert_between(number_at(load(PROFILE ".old"), "trials"), trials, trials);
}

TEST(append_refuses_another_experiment)
{
	succeeds(bbprof("profile", QUICK, "--mode=drop", target("chase"), "work"));

	const char *before = read_file(PROFILE, NULL);

	fails_with(bbprof("profile", "--append", target("chase"), "work", "--", "heap"), 2,
		   "other arguments");
	fails_with(bbprof("profile", "--append", "--mode=keep", target("chase"), "work"), 2,
		   "another mode");
	fails_with(bbprof("profile", "--append", target("chase-rebuilt"), "work"), 2,
		   "another build");
	assert_string_equal(read_file(PROFILE, NULL), before);
}

TEST(append_keeps_track_of_regions)
{
	succeeds(
		bbprof("profile", QUICK, "--mode=drop", "--regions=data", target("chase"), "work"));

	const char *out = succeeds(bbprof("profile", QUICK, "--mode=drop", "--regions=text",
					  "--append", target("chase"), "work"))
				  .out;

	/* On a noisy machine the noise is the reason that is given. */
	if (!strstr(out, "Inconclusive: identical calls differ"))
		assert_contains(out, "too few samples");
	assert_string_equal(text_at(load(PROFILE), "regions"), "data,text");
	succeeds(
		bbprof("profile", QUICK, "--mode=keep", "--regions=data", target("chase"), "work"));
	fails_with(bbprof("profile", "--mode=keep", "--append", target("chase"), "work"), 2,
		   "other regions");
}

TEST(rank_measures_a_missing_profile_first)
{
	succeeds(bbprof("rank", QUICK, target("chase"), "work"));

	size_t pages = json_array_size(json_object_get(load(PROFILE), "pages"));
	json_t *rank = load(RANK), *points = json_object_get(rank, "points");

	assert_string_equal(text_at(rank, "kind"), "rank");
	assert_int_equal(json_array_size(points), pages + 1);
	assert_between(number_at(json_array_get(points, pages), "pages"), pages, pages);
	assert_contains(succeeds(bbprof("show", RANK)).out, "pages cached");
}

TEST(the_curve_falls_when_the_hot_page_is_cached)
{
	simulate_cache();
	succeeds(bbprof("rank", "--no-plot", "-n9", "--regions=data", target("chase"), "work"));
	assert_true(runtime_at(load(RANK), 0) > 1.3 * runtime_at(load(RANK), 1));
	assert_true(number_at(load(RANK), "working_set_pages") >= 1);

	double best_ns = runtime_at(load(RANK), 1);

	succeeds(bbprof("rank", "--no-plot", "-n3", "--reverse", target("chase"), "work"));
	assert_true(runtime_at(load(RANK), 1) > 1.3 * best_ns);
}

TEST(rank_takes_other_arguments_but_no_other_build)
{
	succeeds(bbprof("profile", QUICK, target("chase"), "work"));
	succeeds(bbprof("rank", QUICK, copy_here(target("chase"), "renamed"), "work"));
	assert_false(has_warning(load(RANK), "absent_pages"));
	succeeds(bbprof("rank", QUICK, target("chase"), "work", "--", "heap"));
	assert_true(has_warning(load(RANK), "unranked_pages"));

	fails_with(bbprof("rank", target("chase-rebuilt"), "work"), 2, "another build");
	fails_with(bbprof("rank", target("chase"), "main"), 2, "function \"work\"");
	fails_with(bbprof("rank", "-i", "absent.json", target("chase"), "work"), 2, "cannot read");
	fails_with(bbprof("rank", "-i", RANK, "-o", "x", target("chase"), "work"), 2,
		   "not of profile");
}

TEST(show_repeats_what_profile_printed)
{
	const char *formats[] = { "--format=json", "--format=csv" };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *printed =
			succeeds(bbprof("profile", QUICK, formats[i], target("chase"), "work")).out;

		assert_string_equal(succeeds(bbprof("show", formats[i], PROFILE)).out, printed);
	}
	assert_contains(succeeds(bbprof("show", "--top=all", PROFILE)).out, "table+0x");
}

TEST(damaged_and_foreign_results_are_refused)
{
	succeeds(bbprof("profile", QUICK, target("chase"), "work"));
	write_file("cut.json", read_file(PROFILE, NULL), 900);
	write_text("other.json", "{\"name\": \"package\"}");
	fails_with(bbprof("show", "cut.json"), 2, "truncated");
	fails_with(bbprof("plot", "other.json"), 2, "not a bbprof result");
	fails_with(bbprof("show", target("chase")), 2, "not a bbprof result");
	fails_with(bbprof("show", "/dev/zero"), 2, "not a bbprof result");
	fails_with(bbprof("profile", "--append", "-o", "cut.json", target("chase"), "work"), 2,
		   "truncated");
}

TEST(plots_come_in_three_formats)
{
	require_gnuplot();
	succeeds(bbprof("rank", "-n2", target("chase"), "work"));
	assert_contains(read_file("bbprof-profile.svg", NULL), "pages by importance");
	assert_contains(read_file("bbprof-profile.svg", NULL), "pages by address");
	assert_contains(read_file("bbprof-rank.svg", NULL), "ranking curve");

	succeeds(bbprof("plot", PROFILE, RANK, "-o", "a.png"));
	assert_memory_equal(read_file("a.png", NULL), "\x89PNG", 4);
	succeeds(bbprof("plot", PROFILE, "--view=address", "--regions=data", "-o", "a.pdf"));
	assert_memory_equal(read_file("a.pdf", NULL), "%PDF", 4);
	succeeds(bbprof("plot", RANK, copy_here(RANK, "second.json"), "-o", "both.svg"));
	assert_contains(read_file("both.svg", NULL), "second: ");
	fails_with(bbprof("plot", PROFILE, "-o", "a.gif"), 2, ".svg");
}

static void hide_gnuplot(void)
{
	setenv("PATH", "/nowhere", 1);
}

TEST(without_gnuplot_the_result_is_saved_with_a_hint)
{
	assert_contains(succeeds(run_with(PREPARED(hide_gnuplot), "profile", "-n1", target("chase"),
					  "work"))
				.err,
			"install gnuplot");
	assert_string_equal(text_at(load(PROFILE), "kind"), "profile");
	fails_with(run_with(PREPARED(hide_gnuplot), "plot", PROFILE), 3, "not installed");
}

TEST(names_stay_text_in_results_and_tables)
{
	char *program = copy_here(target("chase"), "=" HOSTILE);
	const char *name = HOSTILE;
	struct finished run =
		succeeds(bbprof("profile", QUICK, "-o", name, program, "work", "--", "data", name));

	assert_null(strchr(run.out, '\033'));
	assert_null(strchr(run.err, '\033'));
	assert_contains(text_at(page_of(load(HOSTILE), "table", 2), "mapping"), "\xc3\xa9\\xff");
	assert_contains(succeeds(bbprof("show", "--format=csv", name)).out, ",\"'=a b'\"\"`");
	succeeds(bbprof("rank", QUICK, "-i", name, program, "work"));
}

TEST(names_stay_text_in_plots)
{
	require_gnuplot();

	const char *name = "|" HOSTILE ".json";

	succeeds(bbprof("rank", "-n1", "-o", name, copy_here(target("chase"), "`touch pwned`'<\""),
			"work"));
	assert_contains(read_file("|" HOSTILE ".svg", NULL), "`touch pwned`'&lt;\"");
	succeeds(bbprof("plot", PROFILE, name, name, "-o", "all.svg"));
	assert_int_not_equal(access("pwned", F_OK), 0);
}
