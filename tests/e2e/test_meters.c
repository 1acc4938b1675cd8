/* What a profile measures beside the time: phases and events. */
#include <math.h>

#include "harness.h"

#define STAGES "--regions=data", target("stages"), "work"

static json_t *named(const json_t *owner, const char *list, const char *name)
{
	json_t *record;
	size_t i;

	json_array_foreach(json_object_get(owner, list), i, record) {
		if (strcmp(text_at(record, "name"), name) == 0)
			return record;
	}
	fail_msg("%s has no %s", list, name);
	return NULL;
}

/* That they add up to the call is measured in bench/basics.py. */
TEST(each_phase_has_a_time_or_is_said_to_be_never_called)
{
	const char *restarts[] = { "--restart=snapshot", "--restart=exec" };

	for (size_t i = 0; i < ARRAY_SIZE(restarts); i++) {
		struct finished run = succeeds(bbprof("profile", QUICK, restarts[i],
						      i ? "--call=2-3" : "--call=1",
						      "--phases=first,second,idle", STAGES));
		json_t *profile = load(PROFILE);

		assert_int_equal(json_array_size(json_object_get(profile, "phases")), 4);
		assert_true(json_is_number(
			json_object_get(named(profile, "phases", "(rest)"), "runtime_ns")));
		assert_true(json_is_true(
			json_object_get(named(profile, "phases", "second"), "called")));
		assert_true(
			json_is_false(json_object_get(named(profile, "phases", "idle"), "called")));
		assert_true(has_warning(profile, "never_called"));
		assert_contains(run.out, "idle never called");
		assert_contains(succeeds(bbprof("show", PROFILE)).out, "  second  ");
	}
}

static double part(const json_t *profile, const char *object, const char *phase)
{
	return number_at(named(page_of(profile, object, 0), "phases", phase), "impact");
}

TEST(an_impact_goes_to_the_phase_that_uses_the_page)
{
	simulate_cache();
	succeeds(bbprof("profile", "--no-plot", "-n3", "--phases=first,second", "--rank-by=first",
			STAGES));

	json_t *profile = load(PROFILE);

	assert_between(part(profile, "left", "first"), 3 * part(profile, "right", "first"),
		       INFINITY);
	assert_between(part(profile, "right", "second"), 3 * part(profile, "left", "second"),
		       INFINITY);
	assert_ptr_equal(json_array_get(json_object_get(profile, "pages"), 0),
			 page_of(profile, "left", 0));

	char *csv = succeeds(bbprof("show", "--rank-by=second", "--format=csv", PROFILE)).out;

	assert_contains(csv, ",second:impact,");
	assert_true(strstr(csv, ",right,") < strstr(csv, ",left,"));

	/* Which page costs more in all depends on the processor, so the order must fit the figures.
	 */
	csv = succeeds(bbprof("show", "--rank-by=time", "--format=csv", PROFILE)).out;
	assert_int_equal(strstr(csv, ",right,") < strstr(csv, ",left,"),
			 number_at(page_of(profile, "right", 0), "impact") >
				 number_at(page_of(profile, "left", 0), "impact"));
}

TEST(events_are_counted_or_reported)
{
	require_perf();

	struct finished run = succeeds(bbprof("profile", QUICK, "--events=task-clock,major-faults",
					      "--rank-by=task-clock", STAGES));
	json_t *profile = load(PROFILE), *page;
	double last = INFINITY;
	size_t i;

	assert_true(number_at(named(profile, "events", "task-clock"), "count") > 0);
	assert_true(json_is_false(
		json_object_get(named(profile, "events", "major-faults"), "counted")));
	assert_contains(run.err, "\"major-faults\" opened, but never counted");
	assert_string_equal(text_at(profile, "ranked_by"), "task-clock");
	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		assert_between(number_at(named(page, "events", "task-clock"), "change"), -INFINITY,
			       last);
		last = number_at(named(page, "events", "task-clock"), "change");
	}
	assert_contains(succeeds(bbprof("show", PROFILE)).out, "ranked by task-clock");
	fails_with(bbprof("show", "--rank-by=major-faults", PROFILE), 2, "never occurred");
	fails_with(bbprof("show", "--rank-by=cycles", PROFILE), 2, "time, task-clock");
	fails_with(bbprof("profile", "--append", STAGES), 2, "with events or phases");
}

TEST(faults_that_a_fork_causes_are_counted)
{
	require_perf();
	succeeds(bbprof("profile", QUICK, "--regions=data", "--events=page-faults",
			target("processes"), "work", "--", "inside", "fork"));
	assert_between(number_at(named(load(PROFILE), "events", "page-faults"), "count"), 1, 1000);
}

TEST(bad_names_are_refused)
{
	fails_with(bbprof("profile", "--events=no-such-event", STAGES), 2, "libpfm4");
	/* No processor has both. */
	fails_with(bbprof("profile", "--events=dram_fills,l2d_cache_refill", STAGES), 3, "counter");
	fails_with(bbprof("profile", "--phases=first,,second", STAGES), 2, "commas");
	fails_with(bbprof("profile", "--phases=first,first", STAGES), 2, "different names");
	fails_with(bbprof("profile", "--phases=frist", STAGES), 2, "first");
	fails_with(bbprof("profile", "--phases=work", STAGES), 2, "cannot be a phase");
	fails_with(bbprof("profile", "--rank-by=first", STAGES), 2, "not measured");
	fails_with(bbprof("profile", "--append", "--phases=first", STAGES), 2, "appended");
}
