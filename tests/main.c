/*
 * The main() of every test program. It runs each TEST() in an empty folder, and prints a line with
 * the verdict, which tests/run passes on.
 */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "support.h"
#include "util/clock.h"

static VEC(struct test *) tests;
static VEC(void *) scope;
static const char *skip_reason;

void register_test(struct test *test)
{
	vec_push(&tests, test);
}

void *scoped(void *pointer)
{
	vec_push(&scope, pointer);
	return pointer;
}

/*
 * Returns whether @text equals one of the space-separated @words. With @as_part, a word may also
 * match whole components of the path @text.
 */
static bool matches_word(const char *words, const char *text, bool as_part)
{
	AUTO_FREE char *copy = xstrdup(words);
	AUTO_FREE char *path = xasprintf("/%s/", text);

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		AUTO_FREE char *part = xasprintf("/%s/", word);

		if (as_part ? strstr(path, part) != NULL : strcmp(path, part) == 0)
			return true;
	}
	return false;
}

void require(bool has, const char *need, const char *why)
{
	if (has)
		return;
	if (!matches_word(getenv("BBPROF_TEST_SKIPS") ?: "", need, false))
		fail_msg("unexpected skip: %s (BBPROF_TEST_SKIPS=%s allows it)", why, need);
	skip_reason = why;
	skip();
}

static int enter_folder(void **state)
{
	*state = xstrdup("/tmp/bbprof-test.XXXXXX");
	/* Some tests run bbprof as another user. */
	return mkdtemp(*state) && !chmod(*state, 0777) && !chdir(*state) ? 0 : -1;
}

/* Kills and reaps any processes that a test left behind, so they cannot fail the next test. */
static void end_children(void)
{
	for (;;) {
		pid_t child = (pid_t)file_read_number(0, "/proc/self/task/%d/children", getpid());

		if (child <= 0)
			return;
		kill(child, SIGKILL);
		if (waitpid(-1, NULL, WNOHANG | __WALL) <= 0)
			usleep(1000);
	}
}

static int leave_folder(void **state)
{
	end_children();
	unsetenv("SIMULATE_CACHE");

	int failed = chdir("/") || !file_remove_tree(*state);

	free(*state);
	vec_each(pointer, &scope)
		free(*pointer);
	vec_free(&scope);
	return -failed;
}

/* Returns the full name of a test: TEST(name) in tests/e2e/test_pages.c is e2e/pages/name. */
static char *full_name(const struct test *test)
{
	char kind[32] = "", area[64] = "";

	if (sscanf(test->file, "tests/%31[^/]/test_%63[^.]", kind, area) != 2)
		return xstrdup(test->name);
	return xasprintf("%s/%s/%s", kind, area, test->name);
}

static bool passes(const struct test *test, const char *name)
{
	const struct CMUnitTest group[] = { { name, test->run, enter_folder, leave_folder, NULL } };
	uint64_t start_ns = clock_now_ns();

	skip_reason = NULL;

	bool failed = cmocka_run_group_tests(group, NULL, NULL);
	double seconds = (double)(clock_now_ns() - start_ns) / NS_PER_S;

	if (skip_reason && !failed)
		printf("skip %6.1f s  %s: %s\n", seconds, name, skip_reason);
	else
		printf("%-4s %6.1f s  %s\n", failed ? "FAIL" : "ok", seconds, name);
	fflush(stdout);
	return !failed;
}

/* If BBPROF_TESTS is set, only the kinds, areas and tests that it names are run. */
int main(void)
{
	const char *wanted = getenv("BBPROF_TESTS") ?: "";
	bool failed = !tests.count;

	vec_each(test, &tests) {
		AUTO_FREE char *name = full_name(*test);

		if (!*wanted || matches_word(wanted, name, true))
			failed |= !passes(*test, name);
	}
	/* tests/run checks for this line, to detect a test that called exit(). */
	puts("no more tests");
	return failed;
}
