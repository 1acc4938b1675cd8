/* A program says what its regions must come to, and the test compares that with the result. */
#pragma once

#include <bbprof/roi.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : abort())

static inline void expect(const char *region, const char *key, long value)
{
	printf("expect %s %s %ld\n", region, key, value);
	fflush(stdout);
}

static inline void expect_bytes(const char *region, long read, long written)
{
	expect(region, "bytes_read", read);
	expect(region, "bytes_written", written);
}

/* The optimizer learns nothing about what passes through these. */
static inline long hidden(long value)
{
	__asm__ volatile("" : "+r"(value) : : "memory");
	return value;
}

static inline void *escaped(void *pointer)
{
	__asm__ volatile("" : "+r"(pointer) : : "memory");
	return pointer;
}

static inline long *new_words(long count)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it is needed until the end */
	return (long *)escaped(calloc(count, sizeof(long)));
}

#define REGION(name, read, written, ...)           \
	do {                                       \
		BBPROF_ROI_BEGIN(name);            \
		__VA_ARGS__;                       \
		BBPROF_ROI_END(name);              \
		expect_bytes(name, read, written); \
	} while (0)

#ifdef __cplusplus
extern "C" {
#endif
/* In other.c. */
long other_sum(const long *words, long count);
void other_fill(long *words, long count);
#ifdef __cplusplus
}
#endif
