/* Commands without a FUNCTION, which measure the whole run. See targets/hazards/whole.c. */
#include <sys/stat.h>

#include "harness.h"
#include "platform/memory.h"

#define OPTIONS QUICK, "--show-output", "--regions=data", "--backend=cold"

static void assert_ran_once(struct finished run)
{
	assert_memory_equal(succeeds(run).out, "ok\n", 3);
	assert_null(strstr(run.out + 1, "\nok\n"));
	assert_string_equal(read_file("whole.log", NULL), "ran\n");
	assert_int_equal(unlink("whole.log"), 0);
}

static void assert_whole_run(const char *program, const char *hazard)
{
	print_message("%s %s\n", program, hazard);
	assert_ran_once(bbprof("profile", OPTIONS, program, "--", hazard));

	json_t *profile = load(PROFILE);

	assert_string_equal(text_at(json_object_get(profile, "target"), "function"), "(whole run)");
	assert_false(has_warning(profile, "trial_status"));
	assert_non_null(page_of(profile, "inside", 0));
	assert_non_null(page_of(profile, "after", 0));
}

TEST(the_run_reaches_from_constructors_to_any_exit)
{
	assert_whole_run(target("whole"), "raw");
	assert_false(has_warning(load(PROFILE), "child_processes"));
	assert_whole_run(target("whole-musl"), "child");
	assert_true(has_warning(load(PROFILE), "child_processes"));
	write_text("wrapper", formatted("#!/bin/sh\nexec '%s' \"$@\"\n", target("whole")));
	assert_whole_run("./wrapper", "thread");
}

TEST(a_whole_run_needs_no_symbols_and_no_c_library)
{
	assert_ran_once(bbprof("profile", OPTIONS, target("whole-bare"), "--", "return"));
	assert_true(json_array_size(json_object_get(load(PROFILE), "pages")) >= 2);
	assert_memory_equal(succeeds(bbprof("profile", QUICK, "--show-output", "--regions=stack",
					    "--backend=cold", target("gopher"), "--", "move"))
				    .out,
			    "ok\n", 3);
}

TEST(other_commands_take_a_profile_of_the_whole_run)
{
	const char *program = copy_here(target("whole"), "whole");

	assert_ran_once(bbprof("profile", OPTIONS, program, "--", "return"));
	assert_contains(succeeds(bbprof("show", PROFILE)).out, "whole, the whole run");
	succeeds(bbprof("report", "-o", "report.html", PROFILE));
	assert_contains(read_file("report.html", NULL), formatted("bbprof profile %s --", program));
	assert_ran_once(bbprof("rank", OPTIONS, program, "--", "return"));
	assert_ran_once(bbprof("run", "--pool=default", "--top=all", program, "--", "return"));
	fails_with(bbprof("rank", program, "main"), 2, "a profile of the whole run");
}

TEST(a_plan_for_the_whole_run_is_found_and_applied)
{
	require(memory_huge_page_bytes() == 2 << 20, "thp", "there are no huge pages of 2 MiB");
	succeeds(bbprof("migrate", "--no-plot", "-n10", "--pool=huge", target("promoted"), "--",
			"variable", "4"));
	assert_contains(succeeds(bbprof("run", "--plan", "bbprof-migrate.json", target("promoted"),
					"--", "variable", "4"))
				.out,
			"index 1, stream 0, traced 0");
}

TEST(trials_that_fail_only_in_the_sandbox_are_pointed_out)
{
	assert_ran_once(bbprof("profile", OPTIONS, target("whole"), "--", "picky"));
	assert_true(has_warning(load(PROFILE), "trial_status"));
}

TEST(what_a_whole_run_cannot_do_is_explained)
{
	fails_with(bbprof("profile", target("whole"), "--", "effect"), 1, "name a FUNCTION");
	fails_with(bbprof("profile", "--call=2", target("whole")), 2, "--call");
	write_text("input.txt", "");
	fails_with(bbprof("profile", target("whole"), "input.txt"), 2, "-- input.txt");
	fails_with(bbprof("profile", target("whole"), "quickly"), 2, "after --");
	assert_int_not_equal(access("whole.log", F_OK), 0);
}
