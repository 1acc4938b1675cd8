/* "bbprof run" leaves the program as it would have been. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "harness.h"
#include "platform/memory.h"

#define PROFILE_OF \
	"profile", QUICK, "--backend=move", "--pool=default", "--mode=drop", "--then=kill"
#define RUN "run", "--top=all", any_pool()

/* One that moves pages, if this user can. */
static const char *any_pool(void)
{
	return geteuid() ? "--pool=default" : "--pool=colors:1-2/4";
}

static void read_from_file(void)
{
	if (dup2(open("input", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0)
		_exit(99);
}

TEST(the_program_keeps_its_streams_privileges_and_cores)
{
	struct finished plain = run_with(((struct launch){ target("witness"), NULL }), NULL);

	succeeds(bbprof(PROFILE_OF, target("witness"), "work"));

	struct finished placed = succeeds(bbprof(RUN, target("witness"), "work"));

	assert_string_equal(placed.out, plain.out);
	assert_contains(placed.err, formatted("%.*s", (int)strcspn(plain.err, ","), plain.err));
	assert_contains(placed.err, "ordinary");
	assert_contains(succeeds(bbprof(RUN, "--cpu=0", target("witness"), "work")).err,
			"on 1 core, number 0");

	write_text("input", "abcde");
	succeeds(run_with(PREPARED(read_from_file), PROFILE_OF, target("input"), "work", "--",
			  "inside", "5"));
	succeeds(run_with(PREPARED(read_from_file), RUN, target("input"), "work", "--", "inside",
			  "5"));
}

TEST(its_end_is_passed_on)
{
	const char *fails = target("fails");

	succeeds(bbprof(PROFILE_OF, fails, "work", "--", "crash", "after"));
	for (const char *const *when = (const char *[]){ "before", "inside", "after", NULL }; *when;
	     when++) {
		for (const char *const *how = (const char *[]){ "crash", "exit", "exec", NULL };
		     *how; how++) {
			int status = run_with(((struct launch){ fails, NULL }), *how, *when).status;
			struct finished run = bbprof(RUN, fails, "work", "--", *how, *when);

			assert_int_equal(run.status, status);
			assert_contains(run.err, "last words");
			if (strcmp(*when, "before") == 0)
				assert_contains(run.err, "no pages were placed");
		}
	}
}

TEST(signals_reach_the_program)
{
	succeeds(bbprof(PROFILE_OF, target("fails"), "work", "--", "hang", "after"));
	for (const char *const *when = (const char *[]){ "before", "after", NULL }; *when; when++) {
		write_text(".err", "");

		pid_t pid = start((struct launch){ 0 }, RUN, target("fails"), "work", "--", "hang",
				  *when);

		await_text(pid, ".err", "last words");
		kill(pid, SIGUSR2);
		assert_int_equal(finish(pid).status, 128 + SIGUSR2);
	}
	succeeds(bbprof(PROFILE_OF, target("signals"), "work"));
	succeeds(bbprof(RUN, target("signals"), "work"));
}

TEST(busy_threads_lose_nothing_when_pages_move_and_bbprof_leaves)
{
	setenv("BUSY_ENDS_TRACED", "1", 1);
	succeeds(bbprof(PROFILE_OF, "--regions=data", target("busy"), "work"));
	unsetenv("BUSY_ENDS_TRACED");
	for (int round = 0; round < 10; round++) {
		struct finished run =
			bbprof(RUN, "--rest", any_pool() + strlen("--pool="), "--call",
			       formatted("%d", 1 + round / 2), target("busy"), "work", "--",
			       round % 2 ? "leaderless" : "plain");

		if (run.status != 7)
			fail_msg("exit status %d:\n%s", run.status, run.err);
		assert_string_equal(run.out, "consistent\n");
		assert_contains(run.err, "bbprof: placed");
	}
}

TEST(the_program_is_the_process_that_was_started)
{
	int status;

	succeeds(bbprof(PROFILE_OF, target("bystander"), "work", "--", "plain"));

	pid_t pid = start((struct launch){ 0 }, RUN, target("bystander"), "work", "--", "stop");

	assert_true(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
	kill(pid, SIGCONT);
	assert_string_equal(succeeds(finish(pid)).out, formatted("%d\n", pid));
}

TEST(a_thread_that_waits_is_not_woken)
{
	succeeds(bbprof(PROFILE_OF, target("bystander"), "work", "--", "plain"));
	succeeds(bbprof(RUN, target("bystander"), "work", "--", "wait"));
}

TEST(no_page_is_dropped_under_direct_input)
{
	require_root();
	succeeds(bbprof(PROFILE_OF, target("bystander"), "work", "--", "plain"));
	assert_contains(succeeds(bbprof(RUN, "--pool=colors:7/64", target("bystander"), "work",
					"--", "direct"))
				.err,
			"the program has direct I/O");
}

/* Before Linux 6.3 the program cannot register such a struct, and the page moves. */
TEST(the_page_of_an_extended_rseq_is_not_dropped)
{
	require_root();
	succeeds(bbprof(PROFILE_OF, target("bystander"), "work", "--", "plain"));
	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);

	struct finished run =
		bbprof(RUN, "--pool=colors:7/64", target("bystander"), "work", "--", "rseq");

	unsetenv("GLIBC_TUNABLES");
	succeeds(run);
	assert_int_equal(!strstr(run.err, "struct rseq"), !strstr(run.out, "extended rseq"));
}

/* The plan is written by hand, since an emulated machine confirms none. */
TEST(a_plan_advises_the_heap_as_it_grows)
{
	json_int_t bytes = (json_int_t)memory_huge_page_bytes();

	require(bytes, "thp", "this kernel has no transparent huge pages");
	succeeds(bbprof("migrate", "--no-plot", "-n1", "--pool=huge", target("promoted"), "work",
			"--", "idle", "1"));

	json_t *result = load("bbprof-migrate.json");

	json_object_set_new(result, "plan",
			    json_pack("{ss sI sI s[{ss ss ss}]}", "pool", "huge", "huge_page_bytes",
				      bytes, "budget_bytes", 8 * bytes, "objects", "name",
				      "small blocks in the heap", "region", "heap", "allocated",
				      "before_call"));
	assert_int_equal(json_dump_file(result, "plan.json", 0), 0);
	assert_string_equal(succeeds(bbprof("run", "--plan=plan.json", target("promoted"), "--",
					    "small", formatted("%lld", 3 * bytes >> 20)))
				    .out,
			    "index 1, stream 0, traced 0, fixed 0\n");
}

static void use_own_library(void)
{
	setenv("LD_LIBRARY_PATH", ".", 1);
}

TEST(another_build_of_a_library_is_refused_before_the_program_runs)
{
	size_t bytes;
	char *image = read_file(target("libchase.so"), &bytes);

	succeeds(bbprof(PROFILE_OF, target("chase-library"), "work"));
	/* The build ID follows the name of its note. */
	((char *)memmem(image, bytes, "\3\0\0\0GNU", 8))[8] ^= 1;
	write_file("libchase.so", image, bytes);
	fails_with(run_with(PREPARED(use_own_library), RUN, target("chase-library"), "work"),
		   STATUS_USAGE, "another build of libchase.so");
	assert_string_equal(read_file(".out", NULL), "");
}

TEST(a_bad_request_starts_nothing)
{
	const char *chase = target("chase");

	fails_with(bbprof(RUN, chase, "work"), STATUS_USAGE, "there is no profile");
	succeeds(bbprof(PROFILE_OF, chase, "work"));
	fails_with(bbprof("run", chase, "work"), STATUS_USAGE, "no pool");
	fails_with(bbprof(RUN, "--pool=nowhere", chase, "work"), STATUS_USAGE, "unknown pool");
	fails_with(bbprof(RUN, "--top=9999", chase, "work"), STATUS_USAGE, "beyond the profile");
	fails_with(bbprof(RUN, target("chase-rebuilt"), "work"), STATUS_USAGE, "another build");
	assert_string_equal(read_file(".out", NULL), "");
}
