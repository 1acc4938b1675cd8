/*
 * Each program here takes the name of a hazard. The first call of work() touches "inside", and
 * "after" is touched only once that call is over. A run that has checked itself prints "ok".
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define MARK __attribute__((aligned(65536), used))
#ifdef __clang__
#define MEASURED __attribute__((noinline))
#else
#define MEASURED __attribute__((noipa))
#endif

MARK volatile char inside[65536], after[65536];

static const char *hazard;

static inline void fail(int line, const char *condition)
{
	fprintf(stderr, "line %d: %s\n", line, condition);
	abort();
}

static inline int is(const char *name)
{
	return strcmp(hazard, name) == 0;
}

static inline void touch(volatile char *mark)
{
	for (int i = 0; i < 20000; i++)
		mark[0] = 1;
}

static inline int all_is_well(void)
{
	CHECK(inside[0]);
	touch(after);
	return puts("ok") < 0;
}
