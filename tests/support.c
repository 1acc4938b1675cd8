#include "support.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

static VEC(void *) scope;

void *scoped(void *pointer)
{
	vec_push(&scope, pointer);
	return pointer;
}

int enter_folder(void **state)
{
	*state = xstrdup("/tmp/bbprof-test.XXXXXX");
	/* Some tests run bbprof as another user. */
	return mkdtemp(*state) && !chmod(*state, 0777) && !chdir(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
	(void)info, (void)kind, (void)walk;
	return remove(path);
}

/* What a failed test has left running must not fail the next one. */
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

int leave_folder(void **state)
{
	end_children();

	int failed = chdir("/") || nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	free(*state);
	vec_each(pointer, &scope)
		free(*pointer);
	vec_free(&scope);
	return -failed;
}

void write_file(const char *path, const void *data, size_t bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);

	assert_true(fd >= 0 && file_write_all(fd, data, bytes));
	close(fd);
}

void write_text(const char *path, const char *text)
{
	write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *bytes)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t ignored;

	if (fd < 0)
		fail_msg("cannot read %s", path);
	return scoped(file_read_fd(fd, SIZE_MAX, bytes ?: &ignored));
}

void require(bool has, const char *need, const char *why)
{
	if (has)
		return;
	if (!strstr(getenv("BBPROF_TEST_SKIPS") ?: "", need))
		fail_msg("unexpected skip: %s (BBPROF_TEST_SKIPS=%s allows it)", why, need);
	printf("skipped: %s\n", why);
	skip();
}

void assert_error(struct error *error, enum status status, const char *part)
{
	if (!error) {
		fail_msg("no error about \"%s\"", part);
		return;
	}

	AUTO_FREE char *text = xasprintf("%s\n%s", error->message, error->hint ?: "");

	assert_contains(text, part);
	assert_int_equal(error->status, status);
	assert_non_null(error->hint);
	error_free(error);
}

void assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("no \"%s\" in: %s", part, text ?: "(nothing)");
}
