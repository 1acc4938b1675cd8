/* The report as Chromium shows it. */
#include "e2e/known_profile.h"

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
	const struct row rows[] = { { "file", HOSTILE, 10, HOSTILE, 10 },
				    { "heap", "[heap]", 1, "table", 0.5 },
				    { "heap", "[heap]", 9, "table", 0.01 },
				    { 0 } };

	write_profile("a.json", "1", HOSTILE, rows);
	succeeds(bbprof("report", "a.json"));

	const char *page =
		browse("const table = document.querySelectorAll('table')[1], found = "
		       "[document.images.length];"
		       "for (const click of [1, 2]) {"
		       "  table.rows[0].cells[1].querySelector('button').click();"
		       "  found.push([...table.tBodies[0].rows].map(row => "
		       "row.cells[1].textContent).join(' '));"
		       "}"
		       "document.querySelector('.cells i').dispatchEvent(new Event('pointerover', "
		       "{ bubbles: true }));"
		       "document.title = "
		       "found.concat(document.querySelector('.detail').textContent).join('|');");

	assert_contains(page, "<title>0|1000.0% 50.0% 1.0%|1.0% 50.0% 1000.0%|[heap]+1, table: "
			      "50.0% (47.0 to 53.0)</title>");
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
