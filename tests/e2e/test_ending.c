/* The program's one real run ends as it would have, and bbprof keeps to its limits. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"
#include "util/text.h"

#define LASTING "--no-plot", "--regions=stack", target("lasting"), "work", "--"
#define ENDLESS "--exhaustive", "-n1000000"
#define REGULATE "regulate", "--no-plot", "--source=event:task-clock", "--no-proof", "--budget=1G/s"
#define assert_whole() assert_string_equal(read_file("lasting.out", NULL), "whole")

TEST(an_effect_that_few_calls_have_happens_at_most_once)
{
	write_text("rare.log", "");
	succeeds(bbprof("profile", "-n20", LASTING, "rare"));
	assert_in_range(strlen(read_file("rare.log", NULL)), 0, strlen("slow\n"));
}

TEST(a_program_with_leak_sanitizer_finishes_its_output)
{
	require_perf();
	succeeds(bbprof("profile", QUICK, "--regions=stack", target("lasting-asan"), "work"));
	assert_whole();
	succeeds(bbprof("profile", "--list-calls", target("lasting-asan"), "work"));
	assert_whole();
	succeeds(bbprof(REGULATE, target("lasting-asan")));
	assert_whole();
}

TEST(a_program_with_thread_sanitizer_is_measured)
{
	succeeds(bbprof("profile", QUICK, "--regions=stack", target("lasting-tsan"), "work"));
	assert_whole();
}

TEST(the_time_limit_of_regulate_lets_the_program_end)
{
	require_perf();

	pid_t pid = start((struct launch){ 0 }, REGULATE, "--time-limit=100ms", target("lasting"),
			  "--", "gate");

	await_text(pid, ".err", "runs on to its end");
	write_text("go", "");
	succeeds(finish(pid));
	assert_whole();
}

TEST(an_ignored_signal_does_not_end_a_wait)
{
	require_perf();
	succeeds(bbprof("profile", "-n1", LASTING, "epoll"));
	assert_whole();
	succeeds(bbprof(REGULATE, target("lasting"), "--", "epoll"));
	assert_whole();
}

TEST(an_ignored_signal_does_not_cut_a_write_short)
{
	succeeds(bbprof("profile", "-n1", LASTING, "write"));
	assert_whole();
}

static int input[2];

static void read_from_pipe(void)
{
	dup2(input[0], STDIN_FILENO);
}

TEST(input_that_ctrl_c_has_cut_is_not_taken_for_the_whole)
{
	write_text("data", "precious\n");
	assert_int_equal(pipe2(input, O_CLOEXEC), 0);
	dprintf(input[1], "a part\n");

	pid_t pid = start(PREPARED(read_from_pipe), "profile", "--no-plot", ENDLESS, "sort",
			  "setlocale", "--", "-o", "data");

	await_text(pid, ".err", "this will take");
	kill(pid, SIGINT);
	close(input[0]);
	close(input[1]);
	assert_int_equal(finish(pid).status, 128 + SIGINT);
	assert_string_equal(read_file("data", NULL), "precious\n");
}

static int terminal;

static void read_from_terminal(void)
{
	setsid();
	dup2(open(ptsname(terminal), O_RDWR | O_CLOEXEC), STDIN_FILENO);
}

TEST(the_real_run_reads_what_is_typed)
{
	static const char *const options[] = { "-n1", "--list-calls" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
		assert_int_equal(unlockpt(terminal), 0);
		write_text("data", "precious\n");
		dprintf(terminal, "b\na\n\004");
		succeeds(run_with(PREPARED(read_from_terminal), "profile", "--no-plot", options[i],
				  "--regions=stack", "sort", "setlocale", "--", "-o", "data"));
		assert_string_equal(read_file("data", NULL), "a\nb\n");
		close(terminal);
	}
}

static pid_t interrupt_profile(void)
{
	pid_t pid = start((struct launch){ 0 }, "profile", ENDLESS, LASTING, "gate");

	await_text(pid, ".err", "this will take");
	kill(pid, SIGINT);
	await_text(pid, "started", "");
	await_text(pid, ".err", "a second Ctrl-C");
	return pid;
}

TEST(after_ctrl_c_the_program_runs_to_its_end)
{
	pid_t pid = interrupt_profile();

	/* A terminal that is closed sends more than one. */
	kill(pid, SIGHUP);
	write_text("go", "");
	assert_int_equal(finish(pid).status, 128 + SIGHUP);
	assert_whole();
}

TEST(a_second_ctrl_c_kills_it_and_names_its_files)
{
	pid_t pid = interrupt_profile();

	kill(pid, SIGINT);

	struct finished run = finish(pid);

	assert_int_equal(run.status, 128 + SIGINT);
	assert_contains(strstr(run.err, "killed while it is writing /"), "/lasting.out");
}

static void use_own_temporary_folder(void)
{
	mkdir("tmp", 0700);
	setenv("TMPDIR", "tmp", 1);
}

/* The harness fails if a process is left. */
TEST(no_worker_and_no_temporary_file_outlives_a_killed_bbprof)
{
	pid_t pid = start((struct launch){ 0 }, "profile", "-n1", LASTING, "workers");

	await_text(pid, "started", "");
	kill(pid, SIGKILL);
	finish(pid);
	pid = start(PREPARED(use_own_temporary_folder), "profile", ENDLESS, LASTING);
	await_text(pid, ".err", "this will take");
	assert_int_not_equal(rmdir("tmp"), 0);
	kill(pid, SIGKILL);
	finish(pid);
	assert_int_equal(rmdir("tmp"), 0);
}

TEST(no_worker_outlives_a_regulate_that_is_told_to_end)
{
	require_perf();
	for (int i = 0; i < 3; i++) {
		pid_t pid = start((struct launch){ 0 }, REGULATE,
				  i < 2 ? "--time-limit=1000s" : "--time-limit=1ms",
				  target("lasting"), "--", "workers");

		await_text(pid, "started", "");
		await_text(pid, ".err", i < 2 ? "" : "runs on to its end");
		unlink("started");
		kill(pid, i ? SIGHUP : SIGTERM);
		finish(pid);
	}
}

/* The children are the watchdog, the original, the snapshot and then the trial. */
static pid_t await_trial(pid_t pid)
{
	for (pid_t trial = 0;; usleep(1000)) {
		char *children = read_file(formatted("/proc/%d/task/%d/children", pid, pid), NULL);

		for (int i = 0; i < 4; i++)
			trial = (pid_t)strtol(children, &children, 10);
		if (trial)
			return trial;
	}
}

TEST(a_signal_while_bbprof_falls_back_from_a_snapshot_does_not_crash_it)
{
	pid_t pid = start((struct launch){ 0 }, "profile", ENDLESS, LASTING, "slow");

	await_text(pid, ".err", "this will take");
	usleep(200000);
	/* bbprof then has the original make its slow call, to see whose fault the failure is. */
	kill(await_trial(pid), SIGKILL);
	usleep(100000);
	kill(pid, SIGTERM);
	assert_int_not_equal(finish(pid).status, 128 + SIGSEGV);
}

static void lead_group(void)
{
	setpgid(0, 0);
}

TEST(ctrl_z_leaves_no_evictor_running)
{
	pid_t pid = start(PREPARED(lead_group), "profile", "--backend=evict", ENDLESS, LASTING);
	int status;

	await_text(pid, ".err", "this will take");
	kill(pid, SIGTSTP);
	assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
	for (char *rest = read_file(formatted("/proc/%d/task/%d/children", pid, pid), NULL), *child;
	     *(child = strsep(&rest, " "));)
		assert_null(
			strstr(read_file(formatted("/proc/%s/status", child), NULL), "(running)"));
	kill(pid, SIGCONT);
	kill(pid, SIGINT);
	assert_int_equal(finish(pid).status, 128 + SIGINT);
}

TEST(the_proc_of_another_namespace_is_refused)
{
	require_root();
	fails_with(run_with((struct launch){ .program = scoped(file_find_program("unshare")) },
			    "-pf", "env", "ASAN_OPTIONS=detect_leaks=0", built("bbprof"), "profile",
			    LASTING),
		   3, "PID namespace");
	assert_int_not_equal(access("lasting.out", F_OK), 0);
}

TEST(a_time_limit_that_allows_no_sample_is_named_as_the_cause)
{
	fails_with(bbprof("profile", "--time-limit=500ms", LASTING, "slow"), 1, "time limit ended");
}

TEST(a_slow_program_is_not_taken_for_frequent_allocation)
{
	succeeds(bbprof("profile", "--time-limit=2s", LASTING, "late"));
	assert_false(has_warning(load(PROFILE), "unnamed_pages"));
}

/* How quickly these end is measured in bench/limits.py. */
TEST(large_programs_are_measured)
{
	succeeds(bbprof("profile", "-n1", LASTING, "threads"));
	/* 100,000 turns of a loop take that long on a core of 8 GHz. */
	assert_between(number_at(load(PROFILE), "baseline_ns"), 12500, 1e12);
	succeeds(bbprof("profile", "-n1", LASTING, "reserve"));
	succeeds(bbprof("profile", "-n1", LASTING, "allocations"));
	assert_contains(read_file(".err", NULL), "allocates too often");
}

static void limit_descriptors(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 9, 9 });
}

TEST(a_shortage_of_descriptors_is_named)
{
	fails_with(run_with(PREPARED(limit_descriptors), "profile", LASTING), 3, "ulimit -n");
}

static void limit_memory(void)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 30 << 20, 30 << 20 });
}

TEST(a_shortage_of_memory_is_named)
{
	AUTO_FCLOSE FILE *file = fopen("large.json", "w");

#ifdef __SANITIZE_ADDRESS__
	require(false, "sanitizer", "ASan cannot start in a limited address space");
#endif
	fputs("{\"pages\": [", file);
	for (int i = 0; i < 500000; i++)
		fputs("{\"offset\": 1},", file);
	fputs("{}]}", file);
	fflush(file);
	fails_with(run_with(PREPARED(limit_memory), "show", "large.json"), 3, "ulimit -v");
}

TEST(ctrl_c_ends_the_loading_of_a_result)
{
	assert_int_equal(mkfifo("endless.json", 0600), 0);

	pid_t pid = start((struct launch){ 0 }, "show", "endless.json");
	AUTO_CLOSE int fd = open("endless.json", O_WRONLY | O_CLOEXEC);

	assert_true(fd >= 0);
	kill(pid, SIGINT);
	assert_int_equal(finish(pid).status, 128 + SIGINT);
}

TEST(a_program_that_cannot_be_regulated_is_named_at_once)
{
	fails_with(bbprof("inject", "--steer", "--source=roi", "--best-effort", target("calls")), 2,
		   "was not built with");
	fails_with(bbprof(REGULATE, "./absent"), 2, "not found");
}
