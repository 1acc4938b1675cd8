/* bbprof functions, on a program with known answers and on a process that is running. */
#include <sys/stat.h>

#include "arch/flush_check.h"
#include "service.h"

#define LIST "bbprof-functions.json"
#define functions(...) bbprof("functions", "--no-plot", __VA_ARGS__)

static json_t *function_named(const json_t *list, const char *name)
{
	json_t *function;
	size_t i;

	json_array_foreach(json_object_get(list, "functions"), i, function) {
		if (strcmp(text_at(function, "name"), name) == 0)
			return function;
	}
	fail_msg("\"%s\" is not listed", name);
	return NULL;
}

static void require_real_times(void)
{
	require(!cache_is_emulated(), "timing",
		"an emulator's CPU times include the host's delays");
}

/* The program counts its own CPU time, so these figures hold on a busy machine too. */
TEST(shares_and_calls_are_near_the_truth)
{
	require_real_times();
	succeeds(functions(target("shares")));

	json_t *list = load(LIST), *often = function_named(list, "often");

	assert_between(number_at(often, "calls"), 50, 200);
	assert_between(number_at(often, "runtime_ns"), 1e6, 8e6);
	assert_between(number_at(often, "share") * number_at(list, "cpu_ns"), 100e6, 400e6);
	assert_int_equal(number_at(function_named(list, "once"), "calls"), 1);
	assert_between(number_at(function_named(list, "once"), "runtime_ns"), 100e6, 400e6);
	assert_between(number_at(function_named(list, "tiny"), "calls"), 1e4, 1e6);
	assert_between(number_at(function_named(list, "repeat"), "share"),
		       number_at(often, "share"), 1);
	assert_between(number_at(function_named(list, "main"), "share"), 0.8, 1);
	assert_between(number_at(function_named(list, "main"), "self_share"), 0, 0.2);
	assert_null(json_object_get(list, "pid"));
	assert_contains(succeeds(bbprof("show", "--format=csv", LIST)).out,
			"name,share,self_share,calls,runtime_ns");
}

TEST(a_short_periodic_task_does_not_lose_its_time_to_its_sleep)
{
	require_real_times();
	succeeds(functions(target("shares"), "--", "periodic"));
	assert_between(number_at(function_named(load(LIST), "step"), "share"), 0.4, 1);
}

TEST(a_list_is_shown_plotted_and_reported)
{
	require_gnuplot();
	succeeds(functions(target("shares"), "--", "fifty"));
	check_views(LIST, "often");
}

TEST(a_program_runs_once_as_it_would_alone_and_the_next_command_is_quoted)
{
	struct finished run =
		succeeds(functions(copy_here(target("shares"), "a b"), "--", "thread", "it's"));

	assert_contains(run.out, "a b' often -- thread 'it'\\''s'\n");
	succeeds(run_with((struct launch){ .program = target("shares") }, "brief"));

	char *runs = read_file("runs", NULL), *second = strchr(runs, '\n') + 1;

	assert_string_equal(runs, formatted("%s%s", second, second));
}

TEST(only_the_program_after_the_last_exec_is_listed)
{
	write_text("wrapper", formatted("#!/bin/sh\nexec '%s' exec '%s' fail\n", target("shares"),
					target("shares")));
	chmod("wrapper", 0755);

	struct finished run = succeeds(functions("./wrapper"));

	assert_contains(run.out, "bbprof profile ./wrapper often\n");
	assert_null(strstr(run.out, "once"));
	assert_true(has_warning(load(LIST), "exit_status"));
}

TEST(a_library_that_comes_and_goes_is_listed_with_its_name)
{
	assert_contains(succeeds(functions(target("shares"), "--", "library", "libm.so.6")).out,
			"  libm.so.6:");
}

TEST(a_function_without_a_symbol_gets_an_address_that_profile_accepts)
{
	char *program = target("shares-stripped");

	succeeds(functions(program, "--", "fifty"));

	char *name = formatted("%s", text_at(load(LIST), "suggested_function"));

	assert_contains(name, "shares-stripped:0x");
	write_text("calls.json", succeeds(bbprof("profile", "--list-calls", "--format=json",
						 program, name, "--", "fifty"))
					 .out);
	assert_int_equal(json_array_size(json_object_get(load("calls.json"), "calls")), 50);
}

TEST(an_endless_program_is_killed_after_the_time_limit)
{
	struct finished run = succeeds(
		functions("--time-limit=0.5s", "--then=kill", target("shares"), "--", "endless"));

	assert_contains(run.out, formatted("bbprof profile --then=kill %s often -- endless\n",
					   target("shares")));
}

TEST(a_running_process_is_listed_and_left_as_it_was)
{
	/* An emulator's threads keep one another's calls from being timed. */
	struct service service =
		service_start((struct launch){ 0 }, cache_is_emulated() ? "plain" : "threads");
	struct finished run = succeeds(bbprof_beside(
		"functions", "--no-plot",
		cache_is_emulated() ? "--time-limit=10s" : "--time-limit=2s", service.option));

	service_end(&service);

	json_t *list = load(LIST);

	assert_int_equal(number_at(list, "pid"), service.pid);
	assert_true(number_at(list, "longest_pause_ns") > 0);
	assert_true(number_at(function_named(list, "work"), "calls") > 1);
	assert_contains(run.out, formatted("bbprof profile -p %d %s\n", service.pid,
					   text_at(list, "suggested_function")));
}

TEST(what_cannot_be_listed_is_explained)
{
	fails_with(bbprof("functions"), 2, "needs a PROGRAM or -p");
	fails_with(functions(formatted("-p%d", getpid()), "true"), 2, "takes the place of PROGRAM");
	fails_with(functions("sh", "--", "-c", ":"), 2, "has started no program");
	fails_with(functions(target("shares"), "--", "crash"), 1, "killed by signal 6");
}
