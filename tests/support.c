#include "support.h"

#include <fcntl.h>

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
