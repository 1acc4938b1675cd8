/* Bad input and failing targets: a cause, a remedy, the right status, and no damaged file. */
#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "harness.h"

TEST(bad_usage)
{
	fails_with(bbprof("profil"), 2, "did you mean \"profile\"?");
	fails_with(bbprof("-q"), 2, "no command");
	fails_with(bbprof("profile"), 2, "PROGRAM [FUNCTION]");
	fails_with(bbprof("profile", "app", "work", "extra"), 2, "\"extra\"");
	fails_with(bbprof("profile", "app", "work", "-c"), 2, "after --");
	fails_with(bbprof("profile", "--sample", "3", "app", "work"), 2, "--samples?");
	fails_with(bbprof("profile", "app", "work", "-n"), 2, "needs a value");
	fails_with(bbprof("show", "--append", "x"), 2, "unknown option");

	const char *values[] = { "--samples=0",	    "--call=0",	    "--call=x", "--mode=default",
				 "--regions=heap,", "--timeout=-1", "--cpu=-1", "--format=xml",
				 "--backend=magic", "--then=stay",  "--output=" };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		fails_with(bbprof("profile", values[i], "app", "work"), 2, "takes");
	fails_with(bbprof("profile", "--cpu=1000", target("chase"), "work"), 2, "core 1000");
}

TEST(help_and_version)
{
	assert_contains(succeeds(bbprof("--help")).out, "doctor");
	assert_contains(succeeds(bbprof("rank", "--help")).out, "--input FILE");
	assert_contains(succeeds(bbprof("help", "profile")).out, "--append");
	assert_contains(succeeds(bbprof("--version")).out, "bbprof 0.");
	assert_contains(succeeds(bbprof("--format", "json", "doctor")).out, "\"ptrace\"");
}

TEST(files_that_are_no_program)
{
	size_t bytes;
	Elf64_Ehdr *image = (Elf64_Ehdr *)read_file(target("chase"), &bytes);

	fails_with(bbprof("profile", "./absent", "work"), 2, "No such file");
	fails_with(bbprof("profile", ".", "work"), 2, "in PATH");
	fails_with(bbprof("profile", "/tmp", "work"), 2, "not a regular file");
	write_text("text", "words\n");
	fails_with(bbprof("profile", "./text", "work"), 2, "not an ELF");
	fails_with(bbprof("profile", "text", "work"), 2, "./text?");
	write_text("script", "#!/bin/sh\n");
	chmod("script", 0755);
	fails_with(bbprof("profile", "./script", "work"), 2, "is a script");
	write_file("cut", image, 2000);
	fails_with(bbprof("profile", "./cut", "work"), 2, "truncated");
	write_file("plain", image, bytes);
	chmod("plain", 0644);
	fails_with(bbprof("profile", "./plain", "work"), 2, "chmod");
	image->e_machine = EM_RISCV;
	write_file("foreign", image, bytes);
	fails_with(bbprof("profile", "./foreign", "work"), 2, "another architecture (RISC-V)");
}

TEST(unknown_functions)
{
	fails_with(bbprof("profile", target("chase"), "wrok"), 2, "did you mean \"work\"");
	fails_with(bbprof("profile", target("chase-static"), "Work"), 2, "did you mean \"work\"");
	fails_with(bbprof("profile", target("chase"), "table"), 2, "is a variable");
	fails_with(bbprof("profile", target("chase-stripped"), "link_lines"), 2, "stripped");
}

TEST(targets_that_fail_leave_the_old_result)
{
	const char *cases[][3] = {
		{ "crash", "before", "signal 11" },
		{ "crash", "inside", "inside \"work\"" },
		{ "exit", "before", "status 7 without calling" },
		{ "exit", "inside", "status 7 inside" },
		{ "quit", "before", "never called" },
		{ "exec", "before", "another program" },
		{ "hang", "before", "timed out" },
		{ "hang", "inside", "inside \"work\"" },
	};

	write_text(PROFILE, "precious");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		const char **test = cases[i / 2];
		struct finished run = bbprof(
			"profile", "--show-output", i % 2 ? "--restart=exec" : "--restart=auto",
			strcmp(test[0], "hang") == 0 ? "--timeout=1500ms" : "--timeout=1m",
			target("fails"), "work", "--", test[0], test[1]);

		fails_with(run, 1, test[2]);
		if (strcmp(test[0], "hang") != 0)
			assert_contains(run.err, "last words");
		assert_string_equal(read_file(PROFILE, NULL), "precious");
	}
}

TEST(a_failure_after_the_call_keeps_the_result)
{
	fails_with(bbprof("profile", QUICK, target("fails"), "work", "--", "crash", "after"), 1,
		   "in its real run");
	assert_true(has_warning(load(PROFILE), "target_failed"));
	fails_with(bbprof("profile", QUICK, "--timeout=2s", target("fails"), "work", "--", "hang",
			  "after"),
		   1, "--then kill");
	assert_true(json_is_true(json_object_get(load(PROFILE), "complete")));
	succeeds(bbprof("profile", QUICK, "--then=kill", target("fails"), "work", "--", "hang",
			"after"));
	succeeds(bbprof("profile", QUICK, target("fails"), "work", "--", "exit", "after"));
	assert_true(has_warning(load(PROFILE), "exit_status"));
}

TEST(an_unwritable_output_is_found_before_the_target_runs)
{
	char *program = copy_here(target("effects"), "effects");

	mkdir("folder", 0755);
	fails_with(bbprof("profile", "-o", "absent/x.json", program, "work"), 2, "cannot write");
	fails_with(bbprof("profile", "-o", "folder", program, "work"), 2, "Is a directory");
	fails_with(bbprof("profile", "-o", program, program, "work"), 2, "would replace");
	fails_with(bbprof("rank", "-o", PROFILE, program, "work"), 2, "would replace");
	assert_int_not_equal(access("effects.out", F_OK), 0);
}

static void limit_file_size(void)
{
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1200, 1200 });
}

TEST(a_write_that_fails_halfway_damages_nothing)
{
	write_text(PROFILE, "precious");
	fails_with(run_with(PREPARED(limit_file_size), "profile", QUICK, "-q", "--top=1",
			    target("chase"), "work"),
		   2, "cannot write");
	assert_string_equal(read_file(PROFILE, NULL), "precious");
}

static void allow_one_core(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

TEST(one_core_is_not_enough)
{
	fails_with(run_with(PREPARED(allow_one_core), "profile", "--backend=evict", target("chase"),
			    "work"),
		   3, "two cores");
	assert_contains(run_with(PREPARED(allow_one_core), "doctor").out, "two cores");
}

/* Returns once bbprof has been measuring for a while. */
static pid_t start_long_profile(const char *restart)
{
	unlink(".err");

	pid_t pid = start((struct launch){ 0 }, "profile", "--no-plot", "-n", "1000000", restart,
			  target("chase"), "work");

	await_text(pid, ".err", "this will take");
	return pid;
}

TEST(ctrl_c_saves_what_was_measured)
{
	pid_t pid = start_long_profile("--restart=auto");

	kill(pid, SIGINT);
	assert_int_equal(finish(pid).status, 128 + SIGINT);
	assert_true(json_is_false(json_object_get(load(PROFILE), "complete")));
	assert_contains(succeeds(bbprof("show", PROFILE)).out, "(incomplete)");
}

TEST(no_process_survives_a_killed_bbprof)
{
	for (int i = 0; i < 2; i++) {
		pid_t pid = start_long_profile(i ? "--restart=exec" : "--restart=snapshot");

		kill(pid, SIGKILL);
		assert_int_equal(finish(pid).status, 128 + SIGKILL);
	}
}

TEST(the_time_limit_gives_a_partial_result)
{
	succeeds(bbprof("profile", "--no-plot", "-n", "1000000", "--time-limit=300ms",
			target("chase"), "work"));

	json_t *profile = load(PROFILE);

	assert_true(json_is_false(json_object_get(profile, "complete")));
	assert_true(has_warning(profile, "time_limit"));
	succeeds(bbprof("rank", QUICK, target("chase"), "work"));
	assert_true(has_warning(load("bbprof-rank.json"), "incomplete_profile"));
}
