/*
 * bbprof regulate and bbprof counters. The rates that are checked here are upper bounds, which a
 * busy machine cannot break. How closely a budget is held is measured in bench/.
 */
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "e2e/roi_helpers.h"
#include "platform/cpus.h"
#include "util/clock.h"
#include "util/text.h"

#define RESULT "bbprof-regulate.json"
#define regulate(...) bbprof("regulate", "--no-plot", __VA_ARGS__)
#define FAULTS "--source=event:page-faults"
#define CLOCK "--source=event:task-clock"
#define STRESSOR "--interfere=write:1M", "--source=roi"

static json_t *record(const char *list, size_t index)
{
	return json_array_get(json_object_get(load(RESULT), list), index);
}

static void build_spender(void)
{
	use_clang();
	cc("--all", "-O2", roi_source("spender.c"), "-o", "spender");
}

TEST(a_program_is_counted_and_throttled_with_its_threads_and_children)
{
	static const char *const ways[] = { "loop", "copy", "threads", "forks" };

	build_spender();
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		succeeds(regulate("--source=roi", "--budget=1GB/s", "./spender", "--", ways[i],
				  "1e9"));
		assert_between(number_at(record("subjects", 0), "total"), 0.99e9, 1.01e9);
		assert_between(number_at(record("subjects", 0), "throttled_ns"), 1, 1e12);
	}
	assert_string_equal(text_at(load(RESULT), "unit"), "bytes");
	assert_true(number_at(record("subjects", 0), "budget_per_s") == 1e9);
	assert_true(number_at(record("subjects", 0), "pid") > 1);

	succeeds(regulate("--source=roi", "--budget=1TB/s", "--period=1ms", "./spender", "--",
			  "read", "1e6"));
	assert_true(number_at(record("subjects", 0), "throttled_ns") == 0);
}

TEST(an_ordinary_user_limits_any_program_by_a_software_event)
{
	require_perf();

	const char *spender = copy_here(built("bench/spender"), "spender");
	struct launch nobody = { copy_here(built("bbprof"), "bbprof"), become_nobody };
	struct finished run = run_with(nobody, "regulate", "--no-plot", FAULTS, "--budget=40k/s",
				       "--limiter=window", spender, "--", "faults", "20000");

	/* By default, Debian's kernels keep perf events from ordinary users. */
	if (file_read_number(2, "/proc/sys/kernel/perf_event_paranoid") > 2 && run.status) {
		fails_with(run, 3, "perf_event_paranoid");
		return;
	}
	succeeds(run);
	assert_true(number_at(record("subjects", 0), "throttles") >= 1);
	assert_string_equal(text_at(load(RESULT), "unit"), "events");
	assert_between(number_at(record("subjects", 0), "total"), 20000, 22000);
	fails_with(run_with(nobody, "regulate", CLOCK, "--budget=1M/s", "--cpu=1"), 3,
		   "CAP_PERFMON");
}

TEST(the_program_keeps_its_output_its_signals_and_its_status)
{
	require_perf();

	const char *script = "trap 'echo caught' USR1; kill -USR1 $$; (sleep 0.1; echo orphan) & "
			     "sh -c 'kill -STOP $$; echo continued' & sleep 0.3; "
			     "until grep -q 'State:.[tT]' /proc/$!/status; do :; done; "
			     "echo stopped; while kill -CONT $! 2>&-; do sleep 0.05; done; "
			     "wait; (sleep 0.2; echo last) & exit 5";
	struct finished run = regulate(CLOCK, "--budget=50%", "sh", "--", "-c", script);

	assert_int_equal(run.status, 5);
	assert_contains(run.out, "caught\n");
	assert_contains(run.out, "orphan\n");
	assert_contains(run.out, "stopped\n");
	assert_contains(strstr(run.out, "stopped\n"), "continued\n");
	assert_contains(run.out, "last\nRegulation of sh");
	assert_int_equal(regulate(CLOCK, "--budget=50%", "sh", "--", "-c", "kill -SEGV $$").status,
			 128 + SIGSEGV);
	assert_int_equal(regulate(CLOCK, "--budget=50%", "--time-limit=100ms", "--then=kill",
				  "sleep", "--", "100")
				 .status,
			 128 + SIGTERM);

	run = succeeds(regulate(CLOCK, "--budget=50%", "--format=json", "echo", "--", "its own"));
	assert_contains(run.err, "its own\n");
	assert_true(run.out[0] == '{');
}

TEST(then_kill_ends_every_process_even_one_that_ignores_it)
{
	require_perf();
	assert_int_equal(regulate(CLOCK, "--budget=50%", "--time-limit=1s", "--then=kill", "sh",
				  "--", "-c", "sleep 999 | cat & trap '' TERM; sleep 999")
				 .status,
			 128 + SIGKILL);
}

static void lead_group(void)
{
	setpgid(0, 0);
}

TEST(a_program_that_handles_signals_gets_each_and_can_be_suspended)
{
	require_perf();
	/* Builtins only: a shell runs no trap while it waits for a child that has stopped. */
	const char *script = "trap 'trap - TSTP; kill -TSTP $$; : >resumed' TSTP; "
			     "trap 'trap \"exit 7\" TERM; : >rearmed' TERM; "
			     ": >ready; while :; do :; done";
	pid_t pid = start(PREPARED(lead_group), "regulate", "--no-plot", CLOCK, "--budget=50%",
			  "sh", "--", "-c", script);
	int status;

	await_text(pid, "ready", "");
	kill(-pid, SIGTSTP);
	assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
	assert_true(WIFSTOPPED(status));
	kill(-pid, SIGCONT);
	await_text(pid, "resumed", "");
	kill(pid, SIGTERM);
	await_text(pid, "rearmed", "");
	kill(pid, SIGTERM);
	finish(pid);
	assert_int_equal(number_at(load(RESULT), "exit_status"), 7);
}

/* Its first thread also stops while it starts, and later only sleeps. */
static bool has_stopped_worker(long pid)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%ld/task/*/status", pid);
	bool has = false;
	glob_t tasks;

	if (glob(pattern, 0, NULL, &tasks))
		return false;
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		AUTO_FREE char *status = file_read("%s", tasks.gl_pathv[i]);

		has |= status && strstr(status, "(tracing stop)") &&
		       strtol(file_field(status, "Pid"), NULL, 10) != pid;
	}
	globfree(&tasks);
	return has;
}

/* With a debt that takes hours to pay. */
static pid_t start_held(void)
{
	pid_t pid = start((struct launch){ 0 }, "regulate", "--no-plot", "--source=roi",
			  "--budget=1kB/s", "./spender", "--", "threads", "3e9");

	/* Twice, since a new thread stops for a moment too. */
	for (int seen = 0; seen < 2; usleep(20000)) {
		assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
		seen += has_stopped_worker(
			file_read_number(0, "/proc/%d/task/%d/children", pid, pid));
	}
	return pid;
}

TEST(nothing_stays_stopped_when_bbprof_is_killed)
{
	build_spender();

	pid_t pid = start_held();

	kill(pid, SIGKILL);
	assert_true(text_starts_with(finish(pid).out, "3000000000 "));

	pid = start_held();
	kill(pid, SIGTERM);
	assert_int_equal(finish(pid).status, 128 + SIGTERM);
	assert_true(json_is_false(json_object_get(load(RESULT), "complete")));
}

TEST(stressors_have_their_own_budgets_or_share_a_global_one)
{
	succeeds(run_with(PREPARED(use_two_cores), "regulate", "--no-plot", STRESSOR, "--cpu=0-1",
			  "--budget=10MB/s,50MB/s", "--time-limit=300ms"));
	/* The first yields its core to the regulator, and so to any other work too. */
	assert_between(number_at(record("subjects", 0), "bytes_per_s"), 0, 10.5e6);
	assert_between(number_at(record("subjects", 1), "achieved_per_s"), 1, 52e6);
	assert_int_equal(number_at(record("subjects", 1), "cpu"), 1);

	succeeds(regulate(STRESSOR, "--cpu=0-1", "--budget=1MB/s", "--global=100MB/s",
			  "--time-limit=300ms"));
	assert_between(number_at(record("subjects", 0), "achieved_per_s") +
			       number_at(record("subjects", 1), "achieved_per_s"),
		       1, 105e6);
}

TEST(a_core_is_throttled_whatever_runs_on_it)
{
	require_root();

	if (!fork()) {
		uint64_t end_ns = clock_now_ns() + 1500 * NS_PER_MS;
		struct error *error = cpus_move_to(1);

		while (clock_now_ns() < end_ns)
			;
		write_text("busy",
			   formatted("%.0f",
				     error ? NAN : (double)clock_read_ns(CLOCK_THREAD_CPUTIME_ID)));
		_exit(0);
	}
	succeeds(regulate("--source=event:cpu-clock", "--policy=mempol", "--cpu=1",
			  "--budget=300M/s", "--time-limit=1s"));
	/* The harness has waited for that child, which should have lost 0.7 s. */
	assert_between(strtod(read_file("busy", NULL), NULL), 1, 1.2e9);
	assert_between(number_at(record("subjects", 0), "achieved_per_s"), 1, 450e6);
	assert_between(number_at(record("subjects", 0), "throttled_ns"), 1e8, 1e12);
}

TEST(each_experiment_has_its_points_and_its_plot)
{
	require_perf();

	const char *spender = copy_here(built("bench/spender"), "<b>`x`");

	require_gnuplot();
	succeeds(regulate("--experiment=accuracy", STRESSOR, "--op=read,copy", "--budget=20MB/s",
			  "-n1"));
	assert_string_equal(text_at(record("points", 1), "op"), "copy");
	assert_between(number_at(record("points", 1), "bytes_per_s"), 1, 21e6);
	check_views(RESULT, "Achieved against budget");

	/* Without --interfere, it has stressors all the same. */
	succeeds(regulate("--experiment=accuracy", "--source=roi", "--op=read", "--budget=20MB/s",
			  "-n1"));
	assert_between(number_at(record("points", 0), "bytes_per_s"), 1, 21e6);

	succeeds(regulate("--experiment=overhead", STRESSOR, "--period=50us,1ms", "-n1"));
	assert_true(number_at(record("points", 2), "period_ns") == 1e6);
	check_views(RESULT, "Overhead against period");

	succeeds(regulate("--experiment=slowdown", FAULTS, "--budget=20k/s", "-n1", spender, "--",
			  "faults", "5000"));
	assert_true(number_at(record("points", 1), "budget_per_s") == 20e3);
	check_views(RESULT, "Slowdown against budget");
	assert_null(strstr(read_file("page.html", NULL), "<b>`"));

	succeeds(regulate("--experiment=isolation", STRESSOR, "--budget=50MB/s", "-n1", "sleep",
			  "--", "0.1"));
	assert_true(json_is_false(json_object_get(record("points", 0), "interfered")));
	assert_between(number_at(record("points", 1), "bytes_per_s"), 0, 55e6);
	assert_between(number_at(record("points", 2), "bytes_per_s"), 1, INFINITY);
	check_views(RESULT, "Beside unregulated stressors");

	succeeds(regulate(STRESSOR, "--budget=20MB/s", "--time-limit=50ms"));
	check_views(RESULT, "of the budget");
	fails_with(regulate("--experiment=slowdown", CLOCK, "false"), 1, "false has failed");
}

TEST(a_stressor_is_throttled_by_an_event)
{
	require_perf();
	succeeds(regulate("--interfere=read:1M", CLOCK, "--budget=100M/s", "--time-limit=1s"));
	assert_true(number_at(record("subjects", 0), "achieved_per_s") > 0);
	assert_between(number_at(record("subjects", 0), "throttles"), 2, 1000);
}

TEST(a_source_that_would_limit_nothing_is_refused)
{
	require_perf();
	fails_with(regulate("--source=event:major-faults", "--budget=1/s", "touch", "--", "ran"), 3,
		   "counts zero");
	assert_int_not_equal(access("ran", F_OK), 0);
	succeeds(regulate("--source=event:major-faults", "--budget=1/s", "--no-proof", "true"));
	assert_true(has_warning(load(RESULT), "never_counted"));
	fails_with(regulate("--model=page-faults", "--budget=1GB/s", "true"), 3, "counts only 0%");
	fails_with(regulate(FAULTS, "--budget=10%", "true"), 2, "a share of that is nothing");
	fails_with(regulate("--source=roi", "--budget=1GB/s", built("bench/spender")), 2,
		   "nothing would limit it");
	fails_with(regulate("--source=roi", "--budget=1GB/s", "sh", "--", "-c", ":"), 2,
		   "nothing has limited it");
}

TEST(an_event_may_be_counted_in_the_kernel_alone)
{
	const char *spender = built("bench/spender");

	require_root();
	succeeds(regulate("--source=event:page-faults:k", "--budget=10M/s", spender, "--", "faults",
			  "5000"));
	assert_between(number_at(record("subjects", 0), "total"), 0, 1000);
	succeeds(regulate("--source=event:page-faults:uk", "--budget=10M/s", spender, "--",
			  "faults", "5000"));
	assert_between(number_at(record("subjects", 0), "total"), 5000, 7000);
}

TEST(bad_input_gets_a_clear_error)
{
	static const struct {
		const char *words[5], *part;
	} cases[] = {
		{ { "--budget=0MB/s", "true" }, "100MB/s" },
		{ { "--budget=100", "true" }, "100MB/s" },
		{ { "true" }, "no budget" },
		{ { "--budget=1GB/s" }, "nothing to regulate" },
		{ { "--budget=1G/s", "true" }, "counts bytes" },
		{ { "--budget=1GB/s", CLOCK, "true" }, "counts events" },
		{ { "--budget=1GB/s", "--period=1us", "true" }, "is too short" },
		{ { "--budget=1GB/s", "--period=50us", "--policy=memguard", "true" },
		  "100us or more" },
		{ { "--budget=1GB/s", "--model=a76-moderate1", "--policy=memguard", "true" },
		  "one counter" },
		{ { "--budget=1GB/s", "--source=roi", "--policy=memguard", "true" },
		  "MemGuard has no" },
		{ { "--budget=1GB/s", "--cpu=0-1", "--regulator-cpu=1" }, "its own core 1" },
		{ { "--budget=1G/s", CLOCK, "--cpu=0-1", "--policy=mempol" },
		  "cannot regulate its own" },
		{ { "--budget=1GB/s", "--cpu=1000" }, "not online" },
		{ { "--budget=1GB/s", "--model=a99", "true" }, "not a model" },
		{ { "--budget=1/s", "--source=event:nonsense", "true" }, "unknown event" },
		{ { "--budget=1GB/s,2GB/s,3GB/s", STRESSOR }, "3 budgets" },
		{ { "--budget=2GB/s", "--global=1GB/s", STRESSOR }, "add up to more" },
		{ { "--budget=1GB/s", "./absent" }, "cannot run" },
		{ { "--experiment=slowdown" }, "needs a program" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *const *words = cases[i].words;

		fails_with(run_with(PREPARED(use_two_cores), "regulate", words[0], words[1],
				    words[2], words[3]),
			   2, cases[i].part);
	}
	fails_with(run_with(PREPARED(use_one_core), "regulate", CLOCK, "--budget=1G/s", "true"), 3,
		   "only one");
	assert_int_not_equal(access(RESULT, F_OK), 0);
}

TEST(counters_classes_events_or_names_the_sources_that_work)
{
	require_perf();

	const char *path = "bbprof-counters.json";

	fails_with(bbprof("counters", "--events=major-faults", "--size=1M"), 3, "--source roi");
	fails_with(bbprof("counters", "--events=nonsense"), 2, "unknown event");

	struct finished run = bbprof("counters", "--no-plot", "--size=4M");

	if (run.status)
		fails_with(run, 3, "event:task-clock");
	succeeds(bbprof("counters", "--no-plot", "--size=4M", "--cpu=0", "--events=major-faults",
			"--model=1000*task-clock"));

	json_t *events = json_object_get(load(path), "events"), *event;
	size_t i;

	assert_between(json_array_size(events), 2 * 8, 2 * 12);
	json_array_foreach(events, i, event) {
		bool counts = strcmp(text_at(event, "name"), "task-clock") == 0;

		assert_int_equal(strcmp(text_at(event, "verdict"), "unavailable") != 0, counts);
		assert_int_equal(json_number_value(json_object_get(event, "ratio")) > 0, counts);
		assert_true(counts || json_is_null(json_object_get(event, "fraction")));
	}
	require_gnuplot();
	check_views(path, "Events for each line");
}

TEST(sigterm_ends_an_experiment_during_its_first_run)
{
	require_perf();

	pid_t pid = start((struct launch){ 0 }, "regulate", "--experiment=slowdown", FAULTS,
			  "--restart=exec", "sh", "--", "-c", "echo begun >log; sleep 100");

	await_text(pid, "log", "begun");
	kill(pid, SIGTERM);
	assert_int_equal(finish(pid).status, 128 + SIGTERM);
}
