/* Interference from the user's own command, and on the target's own core. */
#include "service.h"

#define RESULT "bbprof-migrate.json"
#define MIGRATE "migrate", "--no-plot", target("chase-static"), "work"
#define ENDLESS "trap 'echo ended >>log; exit' TERM; echo started >>log; while :; do :; done"

static json_t *point_at(size_t index)
{
	return json_array_get(json_object_get(load(RESULT), "points"), index);
}

TEST(a_neighbor_runs_once_and_is_asked_to_end)
{
	for (int shared = 0; shared < 2; shared++) {
		write_text("log", "");
		succeeds(run_with(PREPARED(shared ? use_one_core : use_two_cores), MIGRATE, "-n3",
				  "--neighbor", ENDLESS, shared ? "--share-core" : "-q"));
		assert_string_equal(read_file("log", NULL), "started\nended\n");
		assert_contains(read_file(".err", NULL), "gets SIGTERM");
		assert_true(json_is_true(json_object_get(point_at(1), "interfered")));

		json_t *point = point_at(1);

		assert_between(number_at(point, "p99_ns"), number_at(point, "median_ns"),
			       number_at(point, "max_ns"));
		assert_in_range(json_array_size(json_object_get(load(RESULT), "objects")), 2, 100);
	}
	succeeds(bbprof("report", RESULT));
	assert_contains(read_file("bbprof-migrate.html", NULL), "--share-core");
}

TEST(stressors_alone_can_share_the_core)
{
	succeeds(run_with(PREPARED(use_one_core), MIGRATE, "-n2", "--interfere=write:1M",
			  "--share-core"));
	assert_true(number_at(point_at(1), "stressor_bytes") == 1 << 20);
	assert_true(json_is_null(json_object_get(load(RESULT), "plan")));
}

TEST(a_neighbor_gets_time_to_finish_its_file)
{
	succeeds(bbprof(MIGRATE, "-n1", "--share-core", "--neighbor",
			"exec >out; sleep 2; echo whole"));
	assert_string_equal(read_file("out", NULL), "whole\n");
}

TEST(a_neighbor_that_ends_at_once_or_fails_is_an_error)
{
	fails_with(bbprof(MIGRATE, "--share-core", "--neighbor=true"), STATUS_FAILED,
		   "ended before");
	fails_with(bbprof(MIGRATE, "--share-core", "--neighbor=exit 3"), STATUS_FAILED, "status 3");
	fails_with(run_with(PREPARED(use_one_core), MIGRATE, "--neighbor=true"), STATUS_MACHINE,
		   "--share-core");
}

TEST(a_neighbor_does_not_start_if_the_request_is_refused)
{
	fails_with(bbprof("migrate", "--share-core", "--neighbor", ENDLESS, target("chase-static"),
			  "no_such_function"),
		   STATUS_USAGE, "no function");
	assert_int_equal(access("log", F_OK), -1);
}

TEST(a_running_process_is_measured_beside_a_neighbor)
{
	struct service service = service_start((struct launch){ 0 }, "waits");

	succeeds(bbprof_beside("migrate", "--no-plot", "-n2", "--neighbor=exec sleep 600",
			       service.option, "work"));
	assert_int_equal(json_array_size(json_object_get(load("bbprof-migrate.json"), "points")),
			 2);
	fails_with(
		bbprof_beside("migrate", "--neighbor=true", "--share-core", service.option, "work"),
		2, "--share-core");
	service_end(&service);
}
