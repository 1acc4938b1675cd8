/* bbprof inject. How close its figures come is for the benchmarks, and its logic for a simulation.
 */
#include <math.h>
#include <signal.h>
#include <sys/stat.h>

#include "e2e/roi_helpers.h"

#define RESULT "bbprof-inject.json"
#define SMALL "--size=1M", "--phase=8K"
#define inject(...) bbprof("inject", "--no-plot", __VA_ARGS__)
#define slow(...) inject(SMALL, "--interfere=read:1M", __VA_ARGS__)
#define quick(...) slow("-n20", __VA_ARGS__)
#define ENDLESS "while :; do :; done"

static json_t *point(size_t index)
{
	return json_array_get(json_object_get(load(RESULT), "points"), index);
}

static double bandwidth(size_t index)
{
	return number_at(point(index), "bytes_per_s");
}

TEST(both_controls_measure_each_intensity)
{
	struct launch nobody = { copy_here(built("bbprof"), "bbprof"), become_nobody };

	succeeds(run_with(nobody, "inject", "--no-plot", SMALL, "--interfere=read:1M", "-n50",
			  "--control=both", "--intensity=0.02%,0.004"));
	for (size_t first = 0; first < 8; first += 4) {
		assert_string_equal(text_at(point(first), "control"),
				    first ? "regulated" : "voluntary");
		assert_true(number_at(point(first), "intensity") == 0);
		assert_true(number_at(point(first + 1), "intensity") == 0.0002);
		assert_true(number_at(point(first + 2), "intensity") == 0.004);
		assert_true(number_at(point(first + 3), "intensity") == 1);
		assert_int_equal(number_at(point(first + 1), "samples"), 50);
	}
	/* On a busy machine a regulated injector may get no time, so bench/basics.py checks it. */
	assert_true(bandwidth(3) > 0);
	assert_true(number_at(point(3), "injection_rate") == 1);
	assert_between(number_at(point(2), "injection_rate") * bandwidth(3) / bandwidth(2), 0.99,
		       1.01);
	assert_between(number_at(point(2), "idles"), 248.9, 249.1);
	assert_true(json_is_null(json_object_get(load(RESULT), "safe_intensity")));

	succeeds(quick("--intensity=16:48", "--pattern=random", "--interfere-pattern=random"));
	assert_true(number_at(point(1), "intensity") == 0.25);
	assert_int_equal(number_at(load(RESULT), "accesses"), 16);
	succeeds(quick("--rate=20MB/s"));
	assert_true(number_at(point(1), "target_per_s") == 20e6);
	assert_true(json_is_null(json_object_get(point(1), "slowdown_high")));
	assert_true(has_warning(load(RESULT), "few_samples"));
}

TEST(a_sweep_and_a_search_are_told_and_plotted)
{
	require_gnuplot();
	succeeds(quick("--sweep", "--control=both"));
	check_views(RESULT, "times the mean");
	succeeds(quick("--max-slowdown=1000%", "--quantile=50%"));
	assert_string_equal(text_at(load(RESULT), "verdict"), "full");
	assert_true(number_at(load(RESULT), "safe_intensity") == 1);
	check_views(RESULT, "Even full intensity keeps the bound of 1000%");

	json_t *last = point(json_array_size(json_object_get(load(RESULT), "points")) - 1);

	assert_string_equal(text_at(last, "stage"), "check");
	/* At this quantile, both are ratios of the same two medians. */
	assert_between(number_at(last, "alone_bytes_per_s") / number_at(last, "task_bytes_per_s") /
			       (1 + number_at(last, "slowdown")),
		       0.999, 1.001);
	succeeds(slow("--steer", "--time-limit=200ms"));
	assert_true(json_is_true(json_object_get(load(RESULT), "complete")));
	check_views(RESULT, "kept the bound of 10%");
}

TEST(the_task_may_be_any_function_and_its_program_runs_to_its_end_once)
{
	struct finished run = succeeds(inject("--interfere=read:1M", "-n10", "--intensity=1%",
					      "--call=2", "--show-output", built("bench/periodic"),
					      "periodic", "--", "3", "2"));
	char *own =
		succeeds(run_with((struct launch){ .program = built("bench/periodic") }, "3", "2"))
			.out;

	assert_contains(run.out, formatted("%sInjection beside periodic in periodic", own));
	assert_true(strncmp(run.out, own, strlen(own)) == 0);
	assert_between(number_at(point(1), "runtime_ns"), 1e4, 1e10);
	assert_true(json_is_null(json_object_get(point(1), "task_bytes_per_s")));
	fails_with(inject(built("bench/periodic"), "peroidic"), 2, "peroidic");
}

TEST(the_closed_loop_watches_every_call_and_steers_a_command)
{
	require_perf();

	const char *periodic = built("bench/periodic");

	succeeds(inject("--steer", "--interfere=write:1M", periodic, "periodic", "--", "200", "2"));
	assert_int_equal(number_at(point(0), "samples"), 194);
	assert_between(bandwidth(0), 1, INFINITY);

	succeeds(inject("--steer", "--source=event:task-clock", "--best-effort", ENDLESS, periodic,
			"periodic", "--", "200", "2"));
	assert_between(number_at(point(0), "events_per_s"), 1, 1.1e9);
	succeeds(inject("--steer", "--interfere=read:1M", "--then=kill", "--time-limit=300ms",
			periodic, "periodic", "--", "100000000", "2"));
	/* The time limit ends the steering, and the program still runs to its end. */
	succeeds(inject("--steer", "--interfere=read:1M", "--time-limit=1s", "sh", "sigaction",
			"--", "-c", "for i in $(seq 30); do trap : USR1; done; sleep 2; : >ended"));
	assert_int_equal(access("ended", F_OK), 0);
	fails_with(inject("--steer", "--interfere=read:1M", periodic, "periodic", "--", "3", "2"),
		   1, "only 3 times");
}

TEST(a_best_effort_program_is_regulated_by_its_own_bytes)
{
	use_clang();
	cc("--all", "-O2", roi_source("spender.c"), "-o", "spender");
	succeeds(inject(SMALL, "-n50", "--intensity=2%", "--source=roi",
			"--best-effort=./spender read 1e5; sleep 0.5; ./spender loop 1e15"));
	/* The pause in its start is not taken for its speed, which would leave it no budget. */
	assert_between(number_at(point(1), "budget_per_s"), 1e6, INFINITY);
	assert_true(bandwidth(2) > 0);
}

TEST(a_command_that_ends_spoils_the_experiment)
{
	require_perf();
	/* A quick experiment can be over before the shell has started. */
	succeeds(slow("--steer", "--time-limit=1s", "--background=touch ran; exec sleep 100"));
	assert_int_equal(access("ran", F_OK), 0);
	fails_with(slow("--sweep", "--background=true"), 1, "ended before the experiment");
	fails_with(slow("--sweep", "--background=exit 4"), 1, "status 4");
	fails_with(inject(SMALL, "--source=event:task-clock", "--best-effort=exit 5"), 1,
		   "status 5");
}

/* The harness fails if a process is left. */
TEST(nothing_outlives_bbprof_and_what_it_has_is_saved)
{
	require_perf();

	static const int signals[] = { SIGKILL, SIGTERM };
	const char *busy = "(setsid sleep 999 &); touch first; " ENDLESS;
	const char *stubborn =
		"trap '' TERM HUP; (setsid sleep 999 &); touch second; sleep 999 | cat";

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		pid_t pid = start((struct launch){ 0 }, "inject", "--no-plot", SMALL, "-n1000000",
				  "--intensity=50%", "--source=event:task-clock", "--best-effort",
				  busy, "--background", stubborn);

		await_text(pid, "first", "");
		await_text(pid, "second", "");
		unlink("first");
		unlink("second");
		usleep(200000);
		kill(pid, signals[i]);
		assert_int_equal(finish(pid).status, 128 + signals[i]);
	}
	succeeds(slow("--intensity=1", "-n1000000", "--time-limit=1s"));
	assert_true(json_is_false(json_object_get(load(RESULT), "complete")));
	assert_true(has_warning(load(RESULT), "time_limit"));
}

TEST(bad_requests_are_refused)
{
	static const char *const cases[][3] = {
		{ "--max-slowdown=0%", "-q", "above 0%" },
		{ "--max-slowdown=-5%", "-q", "above 0%" },
		{ "--max-slowdown=0.1", "-q", "such as 10%" },
		{ "--max-slowdown=2000%", "-q", "up to 1000%" },
		{ "--intensity=0", "-q", "from 0.00001 to 1" },
		{ "--intensity=1.5", "-q", "from 0.00001 to 1" },
		{ "--intensity=0:0", "-q", "from 0.00001 to 1" },
		{ "--intensity=nan", "-q", "from 0.00001 to 1" },
		{ "--intensity=1:9,2:9", "-q", "different numbers of accesses" },
		{ "--rate=101%", "-q", "up to 100%" },
		{ "--rate=5", "-q", "500MB/s" },
		{ "--quantile=100%", "-q", "99.99%" },
		{ "--cpu=0", "--interfere-cpu=0", "the task's own core 0" },
		{ "--cpu=0", "--regulator-cpu=0", "the task's own core 0" },
		{ "--interfere-cpu=999", "-q", "not online" },
		{ "--phase=2M", "--size=1M", "larger than the buffer" },
		{ "--steer", "--sweep", "chooses the intensity itself" },
		{ "--control=both", "-q", "with one control" },
		{ "--control=voluntary", "--period=1ms", "has no period" },
		{ "--period=1us", "-q", "too short" },
		{ "--best-effort=true", "--interfere=write", "takes the injectors' place" },
		{ "--call=2", "-q", "need a program" },
		{ "true", "-q", "no function to time" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		fails_with(inject(cases[i][0], cases[i][1]), 2, cases[i][2]);
	fails_with(run_with(PREPARED(use_one_core), "inject"), 3, "the injectors need 1 core");
	fails_with(quick("--rate=900TB/s"), 3, "reach only");
	fails_with(inject("--rate=1MB/s", "--best-effort=true", "--source=event:task-clock"), 2,
		   "counts events");
	assert_int_not_equal(access(RESULT, F_OK), 0);
}

static void search_here(void)
{
	setenv("PATH", "bin", 1);
}

TEST(no_command_replaces_a_program_that_it_finds_in_the_path)
{
	mkdir("bin", 0777);
	copy_here(built("bench/periodic"), "bin/app");
	fails_with(run_with(PREPARED(search_here), "inject", "-o", "bin/app", "app", "periodic"), 2,
		   "would replace");
	fails_with(run_with(PREPARED(search_here), "roi", "-o", "bin/app", "app"), 2,
		   "would replace");
	fails_with(run_with(PREPARED(search_here), "regulate", "--budget=1M/s",
			    "--source=event:task-clock", "-o", "bin/app", "app"),
		   2, "would replace");
}
