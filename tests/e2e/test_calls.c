/* Which call is measured, and where it ends. */
#include "harness.h"

#define LONG "60000000"

static void assert_measured_call(int call)
{
	json_t *profile = load(PROFILE);

	for (int other = 1; other <= 4; other++)
		assert_int_equal(page_of(profile, "marks", other) != NULL, other == call);
	assert_between(number_at(json_object_get(profile, "target"), "call_first"), call, call);
}

TEST(call_n_is_the_one_measured)
{
	succeeds(bbprof("profile", QUICK, "--call=3", target("calls"), "work", "--", "9", "9", "9",
			"9"));
	assert_measured_call(3);
	succeeds(bbprof("profile", QUICK, "--call=4", "--restart=exec", target("calls"), "work",
			"--", "9", "9", "9", "9"));
	assert_measured_call(4);
}

TEST(longest_call_is_found)
{
	succeeds(bbprof("profile", QUICK, "--call=longest", "--regions=data", target("calls"),
			"work", "--", "9", LONG, "9"));
	assert_measured_call(2);
	assert_false(has_warning(load(PROFILE), "short_call"));
}

TEST(a_short_call_among_long_ones_is_pointed_out)
{
	write_text(PROFILE, "the one before");

	struct finished run =
		succeeds(bbprof("profile", QUICK, target("calls"), "work", "--", "9", "9", LONG));

	assert_contains(run.err, "--call 3");
	assert_true(has_warning(load(PROFILE), "short_call"));
	/* The warning comes late, and saving it must not push the old file out. */
	assert_string_equal(read_file(PROFILE ".old", NULL), "the one before");
}

TEST(a_call_that_never_comes_is_an_error)
{
	fails_with(bbprof("profile", "--call=3", target("calls"), "work", "--", "9", "9"), 1,
		   "after 2 calls");
	fails_with(bbprof("profile", target("calls"), "work"), 1, "without calling \"work\"");
	fails_with(bbprof("profile", "--call=longest", target("calls"), "work"), 1, "never called");
}

TEST(recursion_ends_at_the_outermost_return)
{
	const char *modes[] = { "direct", "mutual", "inspect" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(modes); i++) {
		succeeds(bbprof("profile", QUICK, "--call=2",
				i % 2 ? "--restart=exec" : "--restart=snapshot", target("recurse"),
				"work", "--", modes[i / 2]));
		assert_non_null(page_of(load(PROFILE), "last", 0));
	}
	fails_with(bbprof("profile", "--call=3", target("recurse"), "work", "--", "mutual"), 1,
		   "after 2 calls");
}

TEST(main_can_be_the_function)
{
	succeeds(bbprof("profile", QUICK, "--regions=data", target("calls"), "main", "--", "9"));
	assert_non_null(page_of(load(PROFILE), "marks", 1));
}

TEST(a_range_of_calls_is_measured_together)
{
	for (int i = 0; i < 2; i++) {
		struct finished run =
			succeeds(bbprof("profile", QUICK, "--regions=data", "--call=2-3",
					i ? "--restart=exec" : "--restart=snapshot",
					target("calls"), "work", "--", "9", "9", "9", "9"));

		for (int call = 1; call <= 4; call++)
			assert_int_equal(page_of(load(PROFILE), "marks", call) != NULL,
					 call == 2 || call == 3);
		assert_between(number_at(json_object_get(load(PROFILE), "target"), "call_last"), 3,
			       3);
		assert_contains(run.out, "calls 2-3");
	}
	succeeds(bbprof("rank", QUICK, target("calls"), "work", "--", "9", "9", "9"));
	assert_between(number_at(json_object_get(load("bbprof-rank.json"), "target"), "call_last"),
		       3, 3);
	fails_with(bbprof("profile", "--call=2-5", target("calls"), "work", "--", "9", "9", "9"), 1,
		   "there is no call 5; give --call 1 to 3");
	fails_with(bbprof("profile", "--call=3-2", target("calls"), "work"), 2, "10-50");
}

TEST(calls_are_listed)
{
	write_text("calls.json", succeeds(bbprof("profile", "--list-calls", "--format=json",
						 target("calls"), "work", "--", "9", LONG, "9"))
					 .out);

	json_t *calls = json_object_get(load("calls.json"), "calls");

	assert_int_equal(json_array_size(calls), 3);
	assert_true(number_at(json_array_get(calls, 1), "runtime_ns") >
		    number_at(json_array_get(calls, 2), "runtime_ns"));
	assert_int_equal(access(PROFILE, F_OK), -1);

	char *out = succeeds(bbprof("profile", "--list-calls", "--call=2-3", "--top=1",
				    target("calls"), "work", "--", "9", "9", LONG, "9"))
			    .out;

	assert_contains(out, "2 calls of work");
	assert_contains(out, "\n     3  ");
	assert_null(strstr(out, "\n     2  "));
	fails_with(bbprof("profile", "--list-calls", target("calls"), "work"), 1, "never called");
	fails_with(
		bbprof("profile", "--list-calls", "--call=2", target("calls"), "work", "--", "9"),
		1, "only 1 call");
}
