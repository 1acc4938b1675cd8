/* Voluntary throttling in a user's program: <bbprof/prem.h>, and "bbprof cc --throttle". */
#include <signal.h>
#include <sys/wait.h>

#include "bbprof/prem.h"
#include "e2e/roi_helpers.h"

#define LINES 1000UL

static _Alignas(BBPROF_PREM_LINE_BYTES) char data[LINES * BBPROF_PREM_LINE_BYTES];

static char *token_name(void)
{
	return formatted("test-%d", getpid());
}

static void remove_token(void)
{
	assert_int_equal(unlink(formatted(BBPROF_PREM_PREFIX "%s", token_name())), 0);
}

/* Returns when that process is in the middle of a memory phase. */
static pid_t start_holder(void)
{
	const char *name = token_name();
	int status;
	pid_t pid = fork();

	if (!pid) {
		struct bbprof_prem prem;

		if (!bbprof_prem_open(&prem, name) && bbprof_prem_take(&prem, true))
			raise(SIGSTOP);
		_exit(0);
	}
	assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
	assert_true(WIFSTOPPED(status));
	return pid;
}

TEST(a_task_without_the_token_goes_on_until_the_holder_dies)
{
	pid_t holder = start_holder();
	struct bbprof_prem prem, other;

	assert_int_equal(bbprof_prem_open(&prem, token_name()), 0);
	assert_int_equal(bbprof_prem_open(&other, token_name()), 0);
	bbprof_prem_fetch(&prem, data, sizeof(data));
	bbprof_prem_fetch(&prem, data + 63, 2);
	bbprof_prem_fetch(&prem, data, 0);
	assert_int_equal(prem.throttled_lines, LINES + 2);
	assert_int_equal(prem.held_lines, 0);

	kill(holder, SIGKILL);
	waitpid(holder, NULL, 0);
	bbprof_prem_fetch_rows(&prem, data, 128, LINES / 4, 256);
	assert_true(prem.holding);
	assert_between(prem.held_lines, 480, 500);
	assert_int_equal(prem.held_lines + prem.throttled_lines, LINES + 2 + LINES / 2);

	assert_false(bbprof_prem_take(&other, false));
	bbprof_prem_compute(&prem);
	assert_true(bbprof_prem_take(&other, false));
	bbprof_prem_close(&other);
	assert_true(bbprof_prem_take(&prem, false));
	bbprof_prem_close(&prem);
	remove_token();
}

TEST(a_task_with_no_accesses_waits_for_the_token)
{
	pid_t holder = start_holder(), killer = fork();
	struct bbprof_prem prem;

	if (!killer) {
		usleep(100000);
		_exit(kill(holder, SIGKILL));
	}
	assert_int_equal(bbprof_prem_open(&prem, token_name()), 0);
	prem.throttle.accesses = 0;
	bbprof_prem_fetch(&prem, data, sizeof(data));
	assert_int_equal(prem.held_lines, LINES);
	bbprof_prem_close(&prem);
	waitpid(holder, NULL, 0);
	waitpid(killer, NULL, 0);
	remove_token();
}

TEST(a_token_that_cannot_be_trusted_is_refused)
{
	const char *path = formatted(BBPROF_PREM_PREFIX "%s", token_name());
	struct bbprof_prem prem;

	assert_int_equal(bbprof_prem_open(&prem, "../x"), EINVAL);
	assert_int_equal(bbprof_prem_open(&prem, ""), EINVAL);
	setenv(BBPROF_THROTTLE_VARIABLE, "1:99999999999999999999", 1);
	assert_int_equal(bbprof_prem_open(&prem, token_name()), EINVAL);
	unsetenv(BBPROF_THROTTLE_VARIABLE);
	write_file(path, data, sizeof(struct bbprof_prem_token));
	assert_int_equal(bbprof_prem_open(&prem, token_name()), EPROTO);
	bbprof_prem_fetch(&prem, data, sizeof(data));
	assert_int_equal(prem.throttled_lines, LINES);
	bbprof_prem_close(&prem);
	remove_token();
}

TEST(a_token_of_another_user_is_refused)
{
	const char *path = formatted(BBPROF_PREM_PREFIX "%s", token_name());
	struct bbprof_prem prem;

	require_root();
	write_file(path, data, sizeof(struct bbprof_prem_token));
	assert_int_equal(chown(path, NOBODY, NOBODY), 0);
	assert_int_equal(bbprof_prem_open(&prem, token_name()), EPERM);
	bbprof_prem_close(&prem);
	remove_token();
}

TEST(the_kernels_in_phases_compute_the_right_answers)
{
	static const char *const kernels[] = { "bench/gemm", "bench/gesummv", "bench/jacobi" };

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		assert_contains(succeeds(run_with((struct launch){ .program = built(kernels[i]) },
						  "1", token_name()))
					.out,
				" 1\n");
	remove_token();
}

static void choose_throttle(void)
{
	setenv(BBPROF_THROTTLE_VARIABLE, "1000:1", 1);
}

TEST(only_the_code_of_regions_is_throttled_whether_or_not_it_is_watched)
{
	static const char *const levels[] = { "-O0", "-O2" };
	const char *expected = "outside 0\ncallee 1000\nthread 1000\nfill ";
	struct launch alone = { .program = "./throttled" };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		use_clang();
		cc("--roi=inside", "--throttle", "8:20000", levels[i], roi_source("throttled.c"),
		   "-Wl,--wrap=bbprof_rt_idle", "-o", "throttled");

		char *out = succeeds(run_with(alone, NULL)).out;

		assert_contains(out, expected);
		/* 2,048 rests of 20,000 cycles, on a core of at most 8 GHz. */
		assert_between(strtod(strstr(out, "fill ") + strlen("fill "), NULL), 5000, 1e9);
		assert_contains(roi("--sample=100", "./throttled").out, expected);
	}
	alone.prepare = choose_throttle;
	assert_contains(succeeds(run_with(alone, NULL)).out, "callee 8\nthread 8\n");
	fails_with(bbprof("cc", "--throttle=0:5", "x.c"), 2, "A from 1");
	fails_with(bbprof("cc", "--throttle=5", "x.c"), 2, "A:C");
	fails_with(bbprof("cc", "-O2", "--throttle=1:5", "x.c"), 2, "put it first");
}
