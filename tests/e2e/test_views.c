/* show --by, diff and report, on profiles whose numbers are known. */
#include "e2e/known_profile.h"

static const struct row before[] = {
	{ "heap", "[heap]", 1, "table", 0.5 }, { "data", "app", 7, "counts", 0.3 },
	{ "heap", "[heap]", 2, "table", 0.2 }, { "heap", "[heap]", 9, "table", 0.01 },
	{ "heap", "[heap]", 3, "table", 0 },   { 0 },
};

static const struct row after[] = {
	{ "heap", "[heap]", 2, "table", 0.6 },
	{ "data", "app", 7, "counts", 0.31 },
	{ "stack", "[stack]", 0, NULL, 0.09 },
	{ "heap", "[heap]", 1, "table", 0.02 },
	{ 0 },
};

static json_t *row_of(const char *list, size_t index)
{
	return json_array_get(json_object_get(load(".out"), list), index);
}

#define assert_near(object, key, value) \
	assert_between(number_at(object, key), (value)-1e-4, (value) + 1e-4)

TEST(pages_add_up_by_object_and_region)
{
	write_profile("a.json", "1", "work", before);
	assert_contains(succeeds(bbprof("show", "--by=object", "a.json")).out,
			"table: 70% of the impact in 2 pages.");
	succeeds(bbprof("show", "--by=object", "--format=json", "a.json"));
	assert_near(row_of("totals", 0), "pages", 4);
	assert_near(row_of("totals", 0), "impact", 0.71);
	assert_near(row_of("totals", 0), "impact_high", 0.77);
	assert_contains(succeeds(bbprof("show", "--by=region", "--format=csv", "a.json")).out,
			"\ndata,data,0.3,1,1,");
	fails_with(bbprof("show", "--by=default", "a.json"), 2, "not valid");
}

TEST(a_diff_finds_the_changes_and_judges_the_rankings)
{
	write_profile("a.json", "1", "work", before);
	write_profile("b.json", "1", "work", after);
	assert_contains(succeeds(bbprof("diff", "a.json", "b.json")).out, "3 of 6 pages changed");
	succeeds(bbprof("diff", "--format=json", "a.json", "b.json"));
	assert_string_equal(text_at(row_of("changes", 0), "name"), "[heap]+1");
	assert_near(row_of("changes", 0), "difference", -0.48);
	assert_near(row_of("changes", 0), "difference_high", -0.48 + 0.042426);
	/* The second's top two hold 0.91. The first's top two are there 0.31, and nothing. */
	assert_near(load(".out"), "second_top_pages", 2);
	assert_near(load(".out"), "first_serves_second", 0.31 / 0.91);
	assert_near(load(".out"), "second_serves_first", 0.5 / 0.8);

	succeeds(bbprof("diff", "--format=json", "a.json", "a.json"));
	assert_near(load(".out"), "correlation", 1);
	assert_near(load(".out"), "first_serves_second", 1);

	write_profile("c.json", "2", "other", after);

	struct finished builds = succeeds(bbprof("diff", "a.json", "c.json"));

	/* From 71% to 62% is within what two runs of one program differ by. */
	assert_contains(builds.out, "1 of 3 objects changed");
	assert_contains(builds.err, "different functions");
	fails_with(bbprof("diff", "a.json", "absent.json"), 2, "cannot read");
}

TEST(call_sites_are_found_again_in_another_build)
{
	const struct row old[] = { { "heap", "[heap]", 1, "make (a.c:9)", 0.5 },
				   { "heap", "[heap]", 2, "make (a.c:12)", 0.2 },
				   { "anon", "[anon]", 3, "ns::grow+0x2c", 0.1 },
				   { 0 } };
	const struct row new[] = { { "heap", "[heap]", 4, "make (a.c:12)", 0.5 },
				   { "heap", "[heap]", 5, "make (a.c:15)", 0.2 },
				   { "anon", "[anon]", 6, "ns::grow+0x30", 0.3 },
				   { "anon", "[anon]", 7, "ns::grow+0x48", 0.3 },
				   { 0 } };

	write_profile("a.json", "1", "work", old);
	write_profile("b.json", "2", "work", new);
	assert_contains(succeeds(bbprof("diff", "a.json", "b.json")).out, "1 of 3 objects changed");
	succeeds(bbprof("diff", "--format=json", "a.json", "b.json"));
	assert_string_equal(text_at(row_of("changes", 0), "name"), "ns::grow");
	assert_near(row_of("changes", 0), "difference", 0.5);
}

TEST(a_report_keeps_names_as_text)
{
	write_profile("a.json", "1", HOSTILE,
		      (const struct row[]){ { "file", HOSTILE, 10, HOSTILE, 0.9 }, { 0 } });
	succeeds(bbprof("report", "a.json"));
	assert_null(strstr(read_file("a.html", NULL), "<img"));
	assert_null(strchr(read_file("a.html", NULL), '\033'));
	fails_with(bbprof("report", "a.json", "-o", "a.json"), 2, "would replace");
}
