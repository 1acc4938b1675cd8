/* What real programs do in and around the function. See targets/hazards/hazard.h. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"

#define OPTIONS QUICK, "--show-output", "--regions=data"

static int pages_of(const json_t *profile, const char *key, const char *name)
{
	json_t *page;
	int count = 0;
	size_t i;

	json_array_foreach(json_object_get(profile, "pages"), i, page) {
		const char *text = text_at(page, key);

		count += strncmp(text + (strncmp(text, "main.", 5) ? 0 : 5), name, strlen(name)) ==
			 0;
	}
	return count;
}

/* The program ran to its end once and was unharmed, and the profile is of the first call alone. */
static json_t *assert_exact(struct finished run)
{
	succeeds(run);

	json_t *profile = load(PROFILE);

	assert_memory_equal(run.out, "ok\n", 3);
	assert_null(strstr(run.out + 1, "\nok\n"));
	assert_false(has_warning(profile, "exit_status"));
	assert_int_equal(pages_of(profile, "object", "inside"), 1);
	assert_int_equal(pages_of(profile, "object", "after"), 0);
	return profile;
}

static json_t *profile_hazard(const char *program, const char *hazard)
{
	print_message("%s %s\n", program, hazard);
	return assert_exact(bbprof("profile", OPTIONS, target(program), "work", "--", hazard));
}

TEST(a_call_ends_where_it_is_left)
{
	const char *nonlocal_exits[] = { "longjmp", "handler", "exception", "context", "thread" };

	for (size_t i = 0; i < 2; i++) {
		const char *program = i ? "leaving-static" : "leaving";

		assert_false(has_warning(profile_hazard(program, "tail"), "no_return"));
		assert_false(has_warning(profile_hazard(program, "caught"), "no_return"));
		for (size_t j = 0; j < ARRAY_SIZE(nonlocal_exits); j++)
			assert_true(has_warning(profile_hazard(program, nonlocal_exits[j]),
						"no_return"));
	}
}

TEST(a_call_that_was_left_counts_as_one)
{
	const char *nonlocal_exits[] = { "longjmp", "exception" };

	for (size_t i = 0; i < ARRAY_SIZE(nonlocal_exits); i++) {
		succeeds(bbprof("profile", OPTIONS, "--call=2",
				i ? "--restart=exec" : "--restart=snapshot", target("leaving"),
				"work", "--", nonlocal_exits[i]));
		assert_int_equal(pages_of(load(PROFILE), "object", "inside"), 0);
		assert_int_equal(pages_of(load(PROFILE), "object", "after"), 1);
		assert_false(has_warning(load(PROFILE), "no_return"));
	}
}

TEST(main_may_end_in_exit)
{
	assert_memory_equal(
		succeeds(bbprof("profile", OPTIONS, target("leaving"), "main", "--", "tail")).out,
		"ok\n", 3);
	assert_int_equal(pages_of(load(PROFILE), "object", "after"), 1);
}

TEST(threads_call_the_function_or_work_for_it)
{
	const char *hazards[] = { "other", "together", "workers", "openmp" };

	for (size_t i = 0; i < ARRAY_SIZE(hazards); i++) {
		json_t *profile = profile_hazard("threads", hazards[i]);

		assert_true(has_warning(profile, "threads"));
		assert_false(has_warning(profile, "crowded_evictor"));
	}
}

TEST(an_evictor_without_a_core_of_its_own_is_pointed_out)
{
	cpu_set_t usable;
	char *list = "";

	assert_true(has_warning(assert_exact(bbprof("profile", OPTIONS, "--backend=evict",
						    target("threads"), "work", "--", "everywhere")),
				"crowded_evictor"));
	assert_int_equal(sched_getaffinity(0, sizeof(usable), &usable), 0);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		list = CPU_ISSET(cpu, &usable) ? formatted("%s,%d", list, cpu) : list;

	json_t *profile = assert_exact(bbprof("profile", OPTIONS, "--backend=evict", "--cpu",
					      list + 1, target("threads"), "work", "--", "openmp"));

	assert_true(has_warning(profile, "crowded_evictor"));
	assert_false(has_warning(profile, "threads"));
}

TEST(a_goroutine_may_move_wait_and_panic)
{
	const char *hazards[] = { "move", "wait", "panic" };

	fails_with(bbprof("profile", target("gopher"), "work", "--", "move"), 2, "\"main.work\"");
	for (size_t i = 0; i < ARRAY_SIZE(hazards); i++) {
		json_t *profile = assert_exact(bbprof("profile", OPTIONS, target("gopher"),
						      "main.work", "--", hazards[i]));

		assert_int_equal(has_warning(profile, "no_return"), i == 2);
	}
}

TEST(children_and_signals_before_the_call_and_in_it)
{
	const char *hazards[] = { "fork", "vfork", "system", "trap", "timer", "stop" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(hazards); i++) {
		print_message("%s %zu\n", hazards[i / 2], i % 2);
		assert_exact(bbprof("profile", OPTIONS, target("processes"), "work", "--",
				    i % 2 ? "inside" : "before", hazards[i / 2]));
	}
}

static void profile_fork(const char *hazard, const char *option)
{
	/* A daemon may print after bbprof has, so the log is the witness. */
	succeeds(bbprof("profile", OPTIONS, option, target("forks"), "work", "--", hazard));
	assert_int_equal(pages_of(load(PROFILE), "object", "inside"), 1);
	assert_int_equal(pages_of(load(PROFILE), "object", "after"), 0);
	assert_string_equal(read_file("forks.log", NULL), "start\ncall\nend\n");
	assert_int_equal(unlink("forks.log"), 0);
}

TEST(the_function_may_run_in_a_worker_or_a_daemon)
{
	profile_fork("worker", "--backend=auto");
	profile_fork("grandchild", "--backend=cold");
	profile_fork("daemon", "--backend=cold");
	fails_with(bbprof("profile", target("forks"), "work", "--", "idle"), 1, "never called");
	assert_int_not_equal(access("forks.log", F_OK), 0);
}

TEST(a_program_may_go_under_sched_deadline)
{
	struct launch plain = { .program = target("states") };

	/* Where the kernel refuses it in a plain run, it must do so under bbprof too. */
	if (run_with(plain, "deadline").status) {
		struct finished run =
			bbprof("profile", OPTIONS, target("states"), "work", "--", "deadline");

		assert_contains(run.err, "exited with status 7");
		return;
	}
	profile_hazard("states", "deadline");
	profile_hazard("states", "real-deadline");
}

TEST(the_function_may_open_a_protection_key)
{
	profile_hazard("states", "key");
}

TEST(a_switch_to_another_fiber_is_pointed_out)
{
	assert_false(has_warning(profile_hazard("states", "fiber"), "fiber_switch"));
	assert_true(has_warning(profile_hazard("states", "yield"), "fiber_switch"));
}

TEST(a_blocked_sigtrap_keeps_its_handler)
{
	profile_hazard("processes", "blocked");
}

static void forbid_ptrace(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
	/* LeakSanitizer needs ptrace too. */
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
}

TEST(sandboxes_work_or_are_named)
{
	struct launch user = { copy_here(built("bbprof"), "bbprof"), become_nobody };
	const char *program = copy_here(target("processes"), "processes");

	fails_with(bbprof("profile", program, "work", "--", "before", "seccomp"), 1, "seccomp");
	assert_exact(bbprof("profile", OPTIONS, program, "work", "--", "inside", "seccomp"));
	fails_with(run_with(PREPARED(forbid_ptrace), "profile", program, "work"), 3,
		   "ptrace_scope");
	assert_int_equal(chmod(".", 0777), 0);
	for (int i = 0; i < 2; i++)
		fails_with(run_with(user, "profile", "-o", "mine.json", program, "work", "--",
				    i ? "inside" : "before", "undumpable"),
			   3, "PR_SET_DUMPABLE");
}

static void assert_table(const char *program, const char *hazard, const char *key, const char *name)
{
	print_message("%s\n", hazard);
	assert_exact(bbprof("profile", QUICK, "--show-output", "--regions=data,heap,anon,file",
			    program, "work", "--", hazard));
	assert_int_equal(pages_of(load(PROFILE), key, name), 4);
	assert_false(has_warning(load(PROFILE), "layout_changed"));
}

TEST(every_kind_of_memory_is_measured_and_named)
{
	write_text("jemalloc",
		   formatted("#!/bin/sh\nLD_PRELOAD=libjemalloc.so.2 exec '%s' \"$@\"\n",
			     target("memory")));
	assert_table("./jemalloc", "heap", "object", "make_table (");
	assert_int_equal(pages_of(load(PROFILE), "region", "heap"), 0);
	assert_table(target("memory"), "arena", "object", "make_table (");
	assert_table(target("memory"), "passing", "object", "map (");
	assert_table(target("memory"), "file", "mapping", "table.bin");
}

TEST(huge_pages_are_pointed_out)
{
	assert_table(target("memory"), "huge", "object", "map (");
	require(!access("/sys/kernel/mm/transparent_hugepage", F_OK), "thp",
		"this kernel has no transparent huge pages");
	assert_true(has_warning(load(PROFILE), "huge_pages"));
}

TEST(hugetlb_memory_is_pointed_out)
{
	struct launch plain = { .program = target("memory") };

	require(!run_with(plain, "hugetlb").status, "hugetlb", "this kernel has no hugetlb pages");
	assert_true(has_warning(profile_hazard("memory", "hugetlb"), "unmeasured_memory"));
}

static void pipe_a_line(void)
{
	int ends[2];

	if (pipe(ends) || write(ends[1], "piped\n", 6) != 6 || dup2(ends[0], STDIN_FILENO) < 0)
		_exit(99);
	close(ends[1]);
}

TEST(the_function_may_read_a_pipe_and_write_a_file)
{
	assert_exact(run_with(PREPARED(pipe_a_line), "profile", OPTIONS, target("memory"), "work",
			      "--", "input"));
	profile_hazard("memory", "output");
	assert_string_equal(read_file("memory.out", NULL), "whole");
}
