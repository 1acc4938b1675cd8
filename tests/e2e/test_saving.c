/* bbprof's own files never cost the user one of theirs, and what users type or edit is understood.
 */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "harness.h"
#include "util/parse.h"

#define CHASE "--regions=data", target("chase"), "work"

static void make_profile(void)
{
	succeeds(bbprof("profile", QUICK, CHASE));
}

static void limit_file_size(void)
{
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 8192, 8192 });
}

TEST(a_plot_that_does_not_fit_leaves_the_old_one)
{
	require_gnuplot();
	make_profile();
	succeeds(bbprof("plot", PROFILE));

	char *old = read_file("bbprof-profile.svg", NULL);

	assert_int_not_equal(run_with(PREPARED(limit_file_size), "plot", PROFILE).status, 0);
	assert_string_equal(read_file("bbprof-profile.svg", NULL), old);
	assert_int_equal(symlink("/dev/full", "full.svg"), 0);
	fails_with(bbprof("plot", PROFILE, "-o", "full.svg"), 2, "cannot write");
}

TEST(a_file_of_the_user_is_kept_when_a_plot_or_a_report_takes_its_name)
{
	require_gnuplot();
	write_text("app.svg", "my drawing");
	write_text("app.html", "my page");
	for (int i = 0; i < 2; i++) {
		succeeds(bbprof("profile", "-n1", "-o", "app.json", CHASE));
		succeeds(bbprof("report", "app.json"));
	}
	assert_string_equal(read_file("app.svg.old", NULL), "my drawing");
	assert_string_equal(read_file("app.html.old", NULL), "my page");
	fails_with(bbprof("report", "-o", copy_here("app.json", "a.json"), "app.json"), 2, ".html");
}

TEST(a_file_that_is_being_written_has_no_name_to_leave_behind)
{
	CLEANUP(replacement_deinit) struct replacement file = { 0 };

	assert_int_equal(mkdir("folder", 0700), 0);
	assert_ok(replacement_init(&file, "folder/result.json"));
	assert_int_equal(rmdir("folder"), 0);
}

TEST(a_second_append_is_refused_while_the_first_runs)
{
	AUTO_CLOSE int lock = -1;

	assert_ok(file_lock_name(PROFILE, &lock));
	fails_with(bbprof("profile", QUICK, "--append", CHASE), 2, "another bbprof");
	succeeds(bbprof("profile", QUICK, "--append", "-o", "other.json", CHASE));
}

TEST(a_dash_is_standard_output_and_a_dangling_link_is_followed)
{
	assert_contains(succeeds(bbprof("profile", "-n1", "-o", "-", CHASE)).out, "\"pages\"");
	assert_int_not_equal(access("-", F_OK), 0);
	assert_int_equal(symlink("real.json", "link.json"), 0);
	succeeds(bbprof("profile", QUICK, "-o", "link.json", CHASE));
	assert_string_equal(text_at(load("real.json"), "kind"), "profile");
}

static json_t *pages_of_profile(void)
{
	return json_object_get(load(PROFILE), "pages");
}

static void save_pages(json_t *pages)
{
	json_t *profile = json_load_file(PROFILE, 0, NULL);

	json_object_set(profile, "pages", pages);
	assert_int_equal(json_dump_file(profile, "edited.json", JSON_INDENT(1)), 0);
	json_decref(profile);
}

TEST(names_are_drawn_as_they_are)
{
	static const char *const names[][2] = { { "100%.dat", "100%.dat" },
						{ "my%20file.db", "my%20file.db" },
						{ "a]]>b", "a]]&gt;b" } };

	require_gnuplot();
	make_profile();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		json_t *pages = pages_of_profile(), *page;
		size_t j;

		json_array_foreach(pages, j, page)
			json_object_set_new(page, "mapping", json_string(names[i][0]));
		save_pages(pages);
		succeeds(bbprof("plot", "edited.json"));
		assert_contains(read_file("edited.svg", NULL), names[i][1]);
	}
}

TEST(the_most_profiles_fit_into_one_png)
{
	const char *words[40] = { "plot", "-o", "all.png" };

	require_gnuplot();
	make_profile();
	for (int i = 0; i < 32; i++)
		words[3 + i] = PROFILE;
	succeeds(finish(start_words((struct launch){ 0 }, words)));
}

TEST(the_command_in_a_report_names_the_program_and_gives_no_consent)
{
	succeeds(bbprof("profile", QUICK, "--restart=exec", "--regions=data",
			copy_here(target("chase"), "caf\xe9"), "work"));
	succeeds(bbprof("report", PROFILE));
	assert_contains(read_file("bbprof-profile.html", NULL),
			"profile $&#39;./caf\\xe9&#39; work");
	assert_null(strstr(read_file("bbprof-profile.html", NULL), "--restart"));
}

TEST(pages_that_a_script_has_reordered_give_the_same_answer_and_repeated_ones_are_refused)
{
	const char *released = built("tests/results/v1/profile.json");
	char *table = succeeds(bbprof("show", copy_here(released, PROFILE))).out;
	json_t *pages = pages_of_profile();

	json_array_append(pages, json_array_get(pages, 0));
	save_pages(pages);
	fails_with(bbprof("show", "edited.json"), 2, "twice");
	json_array_remove(pages, 0);
	save_pages(pages);
	assert_string_equal(succeeds(bbprof("show", "edited.json")).out, table);
}

TEST(a_comment_or_a_trailing_comma_is_named_with_its_line)
{
	static const char *const cases[][2] = {
		{ "// mine\n{\"format\": \"bbprof\"}", "line 1: JSON allows no comments" },
		{ "{\n# mine\n\"format\": \"bbprof\"}", "line 2: JSON allows no comments" },
		{ "{\"format\": \"bbprof\",\n}\n", "line 2: JSON allows no comma" },
		{ "{\"format\": \"bbprof\",\n\"pages\": [{\"offset\": 1,\n}]}",
		  "line 3: JSON allows no comma" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		write_text("edited.json", cases[i][0]);
		fails_with(bbprof("show", "edited.json"), 2, cases[i][1]);
	}
}

TEST(values_are_read_as_they_are_meant_unless_they_are_ambiguous)
{
	double rate;
	uint64_t ns;

	assert_true(parse_rate("10 MB/s", &rate) && rate == 1e7);
	assert_true(parse_rate("1gb/s", &rate) && rate == 1e9);
	assert_true(parse_rate("1GiB/s", &rate) && rate == 1 << 30);
	assert_true(parse_duration("1,5s", &ns) && ns == 1500000000);
	assert_true(parse_duration("5S", &ns) && ns == 5000000000);
	assert_true(parse_duration("100\xc2\xb5s", &ns) && ns == 100000);
	assert_false(parse_duration("1,500ms", &ns));
	succeeds(bbprof("profile", "--format", "JSON", "--regions", "heap, stack", "--help"));
	succeeds(bbprof("inject", "--quantile", "95", "--intensity=1%,5%,1:9,0.5", "--help"));
	succeeds(bbprof("regulate", "--budget", "1gb/s", "--help"));
	fails_with(bbprof("inject", "--intensity", "1,5%"), 2, "ambiguous");
	fails_with(bbprof("regulate", "--period", "1,5ms"), 2, "ambiguous");
}
