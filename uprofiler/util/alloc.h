/* Memory that is released at the end of a scope, and allocation that cannot fail. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#define UNUSED __attribute__((unused))
#define NEVER_NULL __attribute__((returns_nonnull))

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)
#define AUTO_FCLOSE CLEANUP(cleanup_fclose)

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}

/* These get a prefix because libiberty exports functions of the same names. */
#define xcalloc own_xcalloc
#define xstrdup own_xstrdup
#define xvasprintf own_xvasprintf
#define xasprintf own_xasprintf

/*
 * These exit bbprof when memory runs out. Callers must first bound any size that comes from input.
 */
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xvasprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1);
/* In a function like printf(), formats the arguments that follow @format into a new string. */
#define XASPRINTF_ARGS(format)                                  \
	({                                                      \
		va_list variadic;                               \
		va_start(variadic, format);                     \
		char *formatted = xvasprintf(format, variadic); \
		va_end(variadic);                               \
		formatted;                                      \
	})
/* Opens a stream that writes to memory. *@text is valid once the stream is closed. */
NEVER_NULL FILE *xmemstream(char **text, size_t *bytes);
