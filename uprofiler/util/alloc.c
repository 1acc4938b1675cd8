#include "util/alloc.h"

#include <string.h>

#include "util/error.h"

static _Noreturn void out_of_memory(void)
{
	fputs("bbprof: out of memory\nhint: free some memory, or raise \"ulimit -v\"\n", stderr);
	_exit(STATUS_MACHINE);
}

static void *checked(void *pointer)
{
	if (!pointer)
		out_of_memory();
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	return text;
}

char *xasprintf(const char *format, ...)
{
	return XASPRINTF_ARGS(format);
}

FILE *xmemstream(char **text, size_t *bytes)
{
	return checked(open_memstream(text, bytes));
}
