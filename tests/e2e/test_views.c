/* show --by, diff and report, on profiles whose numbers are known. */
#include "harness.h"

#define HOSTILE "</title><img src=x onerror=document.write(6*7)>\\\"'$(id)\\u001b"

struct row {
	const char *region, *mapping;
	int offset;
	const char *object;
	double impact;
};

/* Every margin is 0.03, and an impact above that is significant. */
static void write_profile(const char *path, const char *build, const char *function,
			  const struct row *rows)
{
	char *pages = "";

	for (const struct row *row = rows; row->region; row++)
		pages = formatted("%s%s{\"region\": \"%s\", \"mapping\": \"%s\", \"offset\": %d, "
				  "\"object\": %s, "
				  "\"impact\": %g, \"impact_low\": %g, \"impact_high\": %g, "
				  "\"significant\": %s}",
				  pages, *pages ? "," : "", row->region, row->mapping, row->offset,
				  row->object ? formatted("\"%s\"", row->object) : "null",
				  row->impact, row->impact - 0.03, row->impact + 0.03,
				  row->impact > 0.03 ? "true" : "false");
	write_text(path, formatted("{\"format\": \"bbprof\", \"version\": 1, \"kind\": "
				   "\"profile\", \"backend\": \"evict\", "
				   "\"mode\": \"drop\", \"target\": {\"program\": \"./app\", "
				   "\"function\": \"%s\", \"args\": "
				   "[\"a b\", \"%s\"], \"build_ids\": {\"app\": \"%s\"}}, "
				   "\"warnings\": [{\"message\": \"%s\"}], "
				   "\"pages\": [%s]}",
				   function, function, build, function, pages));
}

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

	assert_contains(builds.out, "2 of 3 objects changed");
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

/* The page as a browser has it after running @script, which can leave its findings in the title. */
static char *browse(const char *script)
{
	char *chromium = scoped(file_find_program("chromium"));

	require(chromium, "chromium", "Chromium is not installed");
	write_text("test.html",
		   formatted("%s<script>%s</script>", read_file("a.html", NULL), script));
	return succeeds(run_with(((struct launch){ chromium, NULL }), "--headless", "--no-sandbox",
				 "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND",
				 "--user-data-dir=browser", "--dump-dom", "test.html"))
		.out;
}

TEST(a_report_sorts_shows_details_and_keeps_names_as_text)
{
	const struct row rows[] = {
		{ "file", HOSTILE, 10, HOSTILE, 0.9 }, before[0], before[3], { 0 }
	};

	write_profile("a.json", "1", HOSTILE, rows);
	succeeds(bbprof("report", "a.json"));
	assert_null(strstr(read_file("a.html", NULL), "<img"));
	assert_null(strchr(read_file("a.html", NULL), '\033'));
	fails_with(bbprof("report", "a.json", "-o", "a.json"), 2, "would replace");

	const char *page =
		browse("const table = document.querySelectorAll('table')[1], found = "
		       "[document.images.length];"
		       "for (const click of [1, 2]) {"
		       "  table.rows[0].cells[3].querySelector('button').click();"
		       "  found.push([...table.tBodies[0].rows].map(row => "
		       "row.cells[3].textContent).join(' '));"
		       "}"
		       "document.querySelector('.cells i').dispatchEvent(new Event('pointerover', "
		       "{ bubbles: true }));"
		       "document.title = "
		       "found.concat(document.querySelector('.detail').textContent).join('|');");

	assert_contains(page,
			"<title>0|10 9 1|1 9 10|[heap]+1, table: 50.0% (47.0 to 53.0)</title>");
	assert_contains(page, "<p>2 of 3 touched pages matter");
	assert_contains(page, "<h1>&lt;/title&gt;&lt;img src=x");
	assert_contains(page, "-- 'a b' $'&lt;/title&gt;&lt;img src=x "
			      "onerror=document.write(6*7)&gt;\"\\x27$(id)\\x1b'");
}

TEST(a_report_has_the_curves_as_pictures)
{
	require_gnuplot();
	succeeds(bbprof("rank", QUICK, "--regions=data", target("chase"), "work"));
	succeeds(bbprof("migrate", QUICK, "--top=1", "--pool=default", "--interfere=read:64Kx1",
			target("chase"), "work"));
	succeeds(bbprof("report", PROFILE, "bbprof-rank.json", "bbprof-migrate.json", "-o",
			"a.html"));
	assert_contains(read_file("a.html", NULL),
			"--pool default --top 1 --interfere read:64Kx1</pre>");
	assert_contains(browse("onload = () => document.title = [...document.images].map(image => "
			       "image.naturalWidth > 0);"),
			"<title>true,true</title>");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(pages_add_up_by_object_and_region),
		IN_FOLDER(a_diff_finds_the_changes_and_judges_the_rankings),
		IN_FOLDER(call_sites_are_found_again_in_another_build),
		IN_FOLDER(a_report_sorts_shows_details_and_keeps_names_as_text),
		IN_FOLDER(a_report_has_the_curves_as_pictures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
