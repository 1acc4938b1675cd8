/* The scenarios of "bbprof migrate", what it reports, and what it refuses. */
#include <sched.h>

#include "harness.h"

#define RESULT "bbprof-migrate.json"
#define MIGRATE "migrate", QUICK, target("chase-static"), "work"

static void make_profile(void)
{
	succeeds(bbprof("profile", QUICK, target("chase-static"), "work"));
}

/* The value of @key in each point, as one line. */
static char *column(const char *key)
{
	char *line = "";
	json_t *point;
	size_t i;

	json_array_foreach(json_object_get(load(RESULT), "points"), i, point) {
		json_t *value = json_object_get(point, key);

		line = formatted("%s%s%s", line, i ? " " : "",
				 json_string_value(value) ?:
					 (char *)scoped(json_dumps(value, JSON_ENCODE_ANY)));
	}
	return line;
}

TEST(compares_solo_interfered_and_migrated)
{
	require_root();
	succeeds(bbprof(MIGRATE, "-n6", "--regions=data", "--top=2", "--pool=colors:1/4",
			"--interfere=write:64Kx1"));
	assert_string_equal(text_at(load(PROFILE), "kind"), "profile");
	assert_string_equal(column("pages"), "0 0 2 2");
	assert_string_equal(column("interfered"), "false true false true");
	assert_string_equal(column("pool"), "default default colors:1/4 colors:1/4");
	assert_string_equal(column("interfere_pool"), "null null null colors:0,2-3/4");
	assert_string_equal(column("samples"), "6 6 6 6");
	assert_string_equal(column("unmoved_pages"), "0 0 0 0");

	json_t *result = load(RESULT), *point;
	size_t i;

	json_array_foreach(json_object_get(result, "points"), i, point) {
		assert_between(number_at(point, "runtime_ns"), number_at(point, "runtime_low_ns"),
			       number_at(point, "runtime_high_ns"));
		assert_between(number_at(point, "max_ns"), number_at(point, "runtime_ns"),
			       number_at(point, "max_high_ns"));
	}
	assert_string_not_equal(text_at(result, "color_conflict"), "(none)");
	assert_string_equal(succeeds(bbprof("show", "--format=json", RESULT)).out,
			    read_file(RESULT, NULL));
	assert_contains(succeeds(bbprof("show", "--format=csv", RESULT)).out,
			"\n2,colors:1/4,true,");
	assert_contains(succeeds(bbprof("show", RESULT)).out, "top 2 in colors:1/4");
}

TEST(sweeps_try_each_step)
{
	require_root();
	make_profile();
	succeeds(bbprof(MIGRATE, "--sweep", "--top=3", "--pool=default", "--rest=colors:3/4"));
	assert_string_equal(column("pages"), "0 0 1 2 3");
	assert_string_equal(column("rest"), "null colors:3/4 colors:3/4 colors:3/4 colors:3/4");

	succeeds(bbprof(MIGRATE, "--sweep-colors", "--pool=colors:2-3/4", "--interfere=read:16K"));
	assert_string_equal(column("colors"), "0 0 1 1 2 2");
	assert_string_equal(column("interfere_pool"),
			    "null null null colors:0-1,3/4 null colors:0-1/4");

	succeeds(bbprof(MIGRATE, "--sweep-size", "--interfere=modify:128K"));
	assert_contains(column("stressor_bytes"), "0 32768 49152 65536 ");
	assert_contains(column("stressor_bytes"), " 131072");

	succeeds(bbprof(MIGRATE, "--sweep", formatted("--interfere=write:%dx1", 3 * getpagesize()),
			"--interfere-pool=colors:1/4"));
	assert_string_equal(column("pages"), "0 0 1 2 3");
	assert_string_equal(column("moved"), "null null stressors stressors stressors");
}

TEST(every_kind_of_experiment_has_its_plot)
{
	const char *plots[][3] = {
		{ "--top=1", "--top=1", "mean, interfered" },
		{ "--sweep", "--top=2", "Top pages migrated" },
		{ "--sweep-colors", "--top=2", "Colors in the pool" },
		{ "--sweep-size", "--top=2", "Size of each stressor" },
	};

	require_root();
	require_gnuplot();
	make_profile();
	for (size_t i = 0; i < ARRAY_SIZE(plots); i++) {
		succeeds(bbprof(MIGRATE, "--pool=colors:2-3/4", "--interfere=read:64K", plots[i][0],
				plots[i][1]));
		succeeds(bbprof("plot", RESULT, PROFILE, RESULT));
		assert_contains(read_file("bbprof-migrate.svg", NULL), plots[i][2]);
	}
}

TEST(pages_that_are_not_moved_are_counted_and_named)
{
	succeeds(bbprof("profile", QUICK, target("chase-static"), "work", "--", "anon"));

	struct finished run = succeeds(bbprof(MIGRATE, "-v", "--top=all", "--pool=default"));
	json_t *result = load(RESULT);
	size_t unmoved = json_array_size(json_object_get(result, "unmoved"));

	assert_true(has_warning(result, "unmoved_pages"));
	assert_in_range(unmoved, 2, 3);
	assert_contains(run.err, "unmoved: [anon:");
	assert_string_equal(column("unmoved_pages"), formatted("0 %zu", unmoved));
}

TEST(a_cache_profile_for_a_node_gets_a_warning)
{
	require(!access("/sys/devices/system/node/node0", F_OK), "numa", "the kernel lacks NUMA");
	make_profile();
	succeeds(bbprof(MIGRATE, "--top=2", "--pool=node:0"));
	assert_true(has_warning(load(RESULT), "cache_profile"));
	succeeds(bbprof("profile", QUICK, "--backend=move", "--pool=node:0", target("chase-static"),
			"work"));
	succeeds(bbprof("profile", QUICK, "--backend=move", "--pool=node:0", "--append",
			target("chase-static"), "work"));
	fails_with(bbprof("profile", QUICK, "--backend=move", "--pool=default", "--append",
			  target("chase-static"), "work"),
		   STATUS_USAGE, "with other pools");
	succeeds(bbprof(MIGRATE, "--top=2", "--pool=node:0"));
	assert_false(has_warning(load(RESULT), "cache_profile"));
}

TEST(bad_requests_get_a_cause_and_a_remedy)
{
	const char *cases[][3] = {
		{ "--pool=nowhere", "--top=1", "unknown pool" },
		{ "--pool=node:999", "--top=1", "no such NUMA node" },
		{ "--pool=colors:16/16", "--top=1", "in range" },
		{ "--pool=colors:1/0", "--top=1", "the total" },
		{ "--pool=default", "--top=9999", "beyond the profile" },
		{ "--pool=default", "--interfere=write", "lacks a size" },
		{ "--pool=default", "--interfere=poke:1M", "not valid" },
		{ "--pool=default", "--sweep-colors", "single colors" },
		{ "--top=1", "--interfere=read:1M", "no pool" },
		{ "--sweep", "--sweep-size", "one sweep" },
		{ "--pool=default", "--interfere-pool=default", "no stressors" },
		{ "--sweep-size", "--interfere=read:1000G", "too full" },
	};

	make_profile();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		fails_with(bbprof(MIGRATE, cases[i][0], cases[i][1]), STATUS_USAGE, cases[i][2]);
	fails_with(bbprof("migrate", "--top=1", "--pool=default", target("chase-rebuilt"), "work"),
		   STATUS_USAGE, "another build");
	fails_with(run_with(PREPARED(use_one_core), MIGRATE, "--sweep-size", "--interfere=read:1M"),
		   STATUS_MACHINE, "beside the target's");
	fails_with(bbprof("profile", "--backend=move", "true", "main"), STATUS_USAGE, "no pool");
	fails_with(bbprof("rank", "--backend=move", "true", "main"), STATUS_USAGE, "--sweep");
	assert_int_equal(access(RESULT, F_OK), -1);
}

TEST(pools_are_listed_and_checked)
{
	struct launch nobody = { copy_here(built("bbprof"), "bbprof"), become_nobody };

	assert_contains(succeeds(bbprof("pools")).out, " default ");
	assert_contains(succeeds(bbprof("pools", "--format=csv")).out, "\ndefault,memory,");
	fails_with(bbprof("pools", "create", "mine", "colors:0/4"), STATUS_MACHINE, "module");
	fails_with(bbprof("pools", "create", "a b", "colors:0/4"), STATUS_USAGE, "name of a pool");
	fails_with(bbprof("pools", "create", "mine"), STATUS_USAGE, "takes 2 arguments");
	fails_with(bbprof("pools", "remove", "mine"), STATUS_USAGE, "is not a pool");
	fails_with(bbprof("pools", "check", "default"), STATUS_USAGE, "no colors");
	fails_with(run_with(nobody, "pools", "check", "colors:0/4"), STATUS_MACHINE,
		   "CAP_SYS_ADMIN");
}

TEST(a_check_of_colors_has_one_of_four_verdicts)
{
	require_root();
	succeeds(bbprof("pools", "check", "colors:3/256", "--format=json"));
	assert_contains(" full partial none unknown ",
			formatted(" %s ", text_at(load(".out"), "conflict")));
}
