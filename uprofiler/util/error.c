#include "util/error.h"

#include <errno.h>
#include <string.h>

/* Formats the arguments after @format into @field. They may refer to its old value. */
#define SET_TEXT(field, format)                      \
	do {                                         \
		char *text = XASPRINTF_ARGS(format); \
		free(field);                         \
		(field) = text;                      \
	} while (0)

static struct error *error_alloc(enum status status, const char *hint)
{
	struct error *error = xcalloc(1, sizeof(*error));

	error->status = status;
	error->hint = hint ? xstrdup(hint) : NULL;
	return error;
}

struct error *error_new(enum status status, const char *hint, const char *format, ...)
{
	struct error *error = error_alloc(status, hint);

	SET_TEXT(error->message, format);
	return error;
}

struct error *error_usage(const char *message, const char *hint)
{
	return error_new(STATUS_USAGE, hint, "%s", message);
}

struct error *error_errno(enum status status, const char *hint, const char *format, ...)
{
	int number = errno;
	struct error *error =
		number == EMFILE ?
			error_alloc(STATUS_MACHINE, "allow more open files, with \"ulimit -n\"") :
			error_alloc(status, hint);

	SET_TEXT(error->message, format);
	return error_reword(error, "%s: %s", error->message, strerror(number));
}

struct error *error_hint(struct error *error, const char *format, ...)
{
	SET_TEXT(error->hint, format);
	return error;
}

struct error *error_reword(struct error *error, const char *format, ...)
{
	SET_TEXT(error->message, format);
	return error;
}

struct error *error_because(enum cause cause, struct error *error)
{
	error->cause = cause;
	return error;
}

void error_free(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->hint);
	free(error);
}
