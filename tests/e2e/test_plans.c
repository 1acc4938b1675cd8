/* Plans: how migrate finds and confirms them, and how run applies them. */
#include <signal.h>

#include "platform/memory.h"
#include "service.h"

#define RESULT "bbprof-migrate.json"
#define FIND(kind) \
	"migrate", "--no-plot", "-n10", "--pool=huge", target("promoted"), "work", "--", kind
#define APPLY "run", "--plan", RESULT, target("promoted"), "--"
#define ONLY_INDEX "index 1, stream 0, traced 0, fixed 0\n"
#define NEITHER "index 0, stream 0, traced 0, fixed 0\n"

static void require_huge_pages(void)
{
	require(memory_huge_page_bytes() == 2 << 20, "thp", "there are no huge pages of 2 MiB");
}

static json_t *plan(void)
{
	return json_object_get(load(RESULT), "plan");
}

/* Replaces the value of @key in the stored result's @section, or at its top if that is NULL. */
static void edit_result(const char *section, const char *key, const char *json)
{
	json_t *result = load(RESULT);

	json_object_set_new(section ? json_object_get(result, section) : result, key,
			    json_loads(json, JSON_DECODE_ANY, NULL));
	assert_int_equal(json_dump_file(result, RESULT, 0), 0);
}

TEST(only_the_object_that_gains_is_promoted_also_with_another_input)
{
	const char *cases[][3] = {
		{ "block", "make (promoted.c:", "align the block to 2 MiB" },
		{ "inside", "from work (promoted.c:", "MADV_HUGEPAGE" },
		{ "remapped", "make_index (promoted.c:", "MADV_HUGEPAGE" },
		{ "variable", "large_variable", "Align large_variable" },
		{ "small", "small blocks in the heap", "hugetlb=1" },
	};

	require_huge_pages();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		succeeds(bbprof(FIND(cases[i][0])));

		json_t *objects = json_object_get(plan(), "objects");

		assert_int_equal(json_array_size(objects), 1);
		assert_contains(text_at(json_array_get(objects, 0), "name"), cases[i][1]);
		assert_contains(text_at(json_array_get(objects, 0), "advice"), cases[i][2]);
		assert_true(number_at(plan(), "speedup_low") > 1);
		assert_string_equal(text_at(load(RESULT), "verdict"), "helped");
		assert_string_equal(succeeds(bbprof(APPLY, cases[i][0], "32")).out, ONLY_INDEX);
	}
	assert_string_equal(succeeds(bbprof("show", "--format=json", RESULT)).out,
			    read_file(RESULT, NULL));
	require_gnuplot();
	check_views(RESULT, "1 object in huge");
}

TEST(a_block_that_grows_keeps_its_huge_pages_and_can_be_remapped)
{
	require_huge_pages();
	succeeds(bbprof(FIND("doubled"), "2"));
	assert_string_equal(succeeds(bbprof(APPLY, "doubled", "32")).out, ONLY_INDEX);
	succeeds(bbprof(FIND("extended")));
	assert_string_equal(succeeds(bbprof(APPLY, "extended")).out, ONLY_INDEX);
	succeeds(bbprof(FIND("remapped")));
	edit_result("plan", "budget_bytes", "10000000");
	assert_string_equal(succeeds(bbprof(APPLY, "remapped", "64")).out, NEITHER);
}

TEST(the_budget_holds_in_the_search_and_in_the_run)
{
	require_huge_pages();
	succeeds(bbprof("migrate", "--no-plot", "-n10", "--pool=huge", "--budget=4M",
			target("promoted"), "work"));
	assert_true(json_is_null(plan()));
	succeeds(bbprof("migrate", "--no-plot", "-n10", "--pool=huge", "--budget=12M",
			target("promoted"), "work"));
	assert_string_equal(succeeds(bbprof(APPLY, "block")).out, ONLY_INDEX);

	struct finished run = succeeds(bbprof(APPLY, "block", "16"));

	assert_string_equal(run.out, NEITHER);
	assert_contains(run.err, "budget is 12 MiB");
}

TEST(without_a_gain_the_program_runs_as_it_is)
{
	require_huge_pages();
	assert_contains(
		succeeds(bbprof("migrate", "--no-plot", "--pool=huge", target("chase"), "work"))
			.out,
		"no object of the program can hold a huge page");
	assert_true(json_is_null(plan()));

	struct finished run = succeeds(bbprof(APPLY, "block"));

	assert_string_equal(run.out, NEITHER);
	assert_contains(run.err, "runs as it is");
	assert_contains(run.err, "no object of the program can hold a huge page");
}

TEST(a_plan_for_another_build_or_machine_is_refused)
{
	require_huge_pages();
	succeeds(bbprof(FIND("block")));
	fails_with(bbprof("run", "--plan", RESULT, target("chase")), STATUS_USAGE, "another build");
	fails_with(bbprof("run", "--plan", RESULT, target("promoted"), "work"), STATUS_USAGE,
		   "names its function");
	fails_with(bbprof("run", "--plan", RESULT, "--top=3", target("promoted")), STATUS_USAGE,
		   "says what goes where");
	edit_result("plan", "huge_page_bytes", "65536");
	fails_with(bbprof(APPLY), STATUS_USAGE, "no transparent huge pages of 64 KiB");
	edit_result("machine", "cpu", "\"Z80\"");
	fails_with(bbprof(APPLY), STATUS_USAGE, "measured on Z80");
	fails_with(
		bbprof("run", "--plan", built("tests/results/v1/migrate.json"), target("promoted")),
		STATUS_USAGE, "made no plans");
	fails_with(
		bbprof("run", "--plan", built("tests/results/v1/profile.json"), target("promoted")),
		STATUS_USAGE, "profile");
	assert_string_equal(read_file(".out", NULL), "");
}

TEST(a_plan_moves_an_allocation_by_its_call_site)
{
	require_huge_pages();
	succeeds(bbprof(FIND("block")));

	const char *name = text_at(json_array_get(json_object_get(plan(), "objects"), 0), "name");

	edit_result(NULL, "plan",
		    formatted("{\"pool\": \"%s\", \"objects\": [{\"name\": \"%s\", \"region\": "
			      "\"heap\", \"whole\": true}]}",
			      geteuid() ? "default" : "colors:1/4", name));

	struct finished run = succeeds(bbprof(APPLY, "block", "2"));
	int pages = (2 << 20) / getpagesize();

	assert_contains(run.out, "fixed 0");
	assert_true(strstr(run.err, formatted("placed %d of %d pages", pages, pages)) ||
		    strstr(run.err, formatted("placed %d of %d pages", pages + 1, pages + 1)));
}

TEST(auto_tries_every_pool_and_names_the_best)
{
	require_huge_pages();

	char *out = succeeds(bbprof("migrate", "--no-plot", "-n8", "--pool=auto",
				    target("promoted"), "work"))
			    .out;

	assert_string_equal(text_at(plan(), "pool"), "huge");
	assert_contains(out, "timed:0-11/16");
	assert_string_equal(succeeds(bbprof(APPLY)).out, ONLY_INDEX);
}

TEST(pages_of_a_profile_can_go_to_huge_pages_and_run_leaves_them_allowed)
{
	require_huge_pages();
	succeeds(bbprof("profile", QUICK, "--backend=cold", target("promoted"), "work"));
	assert_contains(succeeds(bbprof("migrate", QUICK, "-v", "--pool=huge", "--top=all",
					target("promoted"), "work"))
				.err,
			"no aligned huge page fits");
	succeeds(bbprof("profile", QUICK, "--backend=cold", built("bench/indexed"), "indexed", "--",
			"8192", "4", "10", "1", "index"));

	const char *out =
		succeeds(bbprof("run", "--pool=default", "--top=1", built("bench/indexed"),
				"indexed", "--", "8192", "4", "10", "1", "index"))
			.out;

	assert_string_not_equal(strchr(out, ' '), " 0\n");
}

TEST(bad_requests_are_refused_before_the_program_runs)
{
	const char *cases[][3] = {
		{ "--pool=auto", "--top=3", "chooses the pages" },
		{ "--pool=default", "--budget=1M", "--budget limits" },
		{ "--pool=timed:0-3", "--top=1", "lacks a total" },
		{ "--pool=timed:16/16", "--top=1", "in range" },
		{ "--pool=huge", "--share-core", "nothing to run" },
		{ "--interfere=write:1Mx2", "--share-core", "only one stressor" },
		{ "--no-plot", "-n1", "--pool auto" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		fails_with(bbprof("migrate", cases[i][0], cases[i][1], target("promoted"), "work"),
			   STATUS_USAGE, cases[i][2]);
	fails_with(bbprof("run", target("promoted")), STATUS_USAGE, "needs a plan, or a pool");
}

static long huge_kib(pid_t pid)
{
	const char *text = read_file(formatted("/proc/%d/smaps_rollup", pid), NULL);

	return strtol(file_field(text, "AnonHugePages"), NULL, 10);
}

TEST(a_running_process_tries_huge_pages_and_then_keeps_them)
{
	require_huge_pages();

	struct service service = service_start((struct launch){ 0 }, "large");
	bool has_them =
		strstr(read_file("/sys/kernel/mm/transparent_hugepage/enabled", NULL), "[always]");
	struct finished run = succeeds(bbprof_beside("migrate", "--no-plot", "-n5", "--pool=auto",
						     service.option, "work"));

	if (has_them) {
		assert_contains(run.out, "huge pages already");
		service_end(&service);
		return;
	}
	assert_true(number_at(plan(), "speedup_low") > 1);
	assert_int_equal(huge_kib(service.pid), 0);
	fails_with(bbprof_beside("migrate", "--pool=node:0", service.option, "work"), 2,
		   "--pool huge");

	/* The huge pages of a trial also go when bbprof is killed. */
	pid_t killed = start((struct launch){ 0 }, "migrate", "--no-plot", "-o", "killed.json",
			     "--pool=huge", service.option, "work");

	while (!huge_kib(service.pid))
		usleep(1000);
	kill(killed, SIGKILL);
	collect(killed);
	while (strtol(
		file_field(read_file(formatted("/proc/%d/status", service.pid), NULL), "TracerPid"),
		NULL, 10))
		usleep(1000);
	assert_int_equal(huge_kib(service.pid), 0);
	service_end(&service);

	/* Another process has the block at another address. */
	service = service_start((struct launch){ 0 }, "large");
	succeeds(bbprof_beside("run", "--plan", RESULT, service.option));
	assert_true(huge_kib(service.pid) >= 2048);
	service_end(&service);
}
