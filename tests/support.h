/* Helpers for all tests: CMocka, a temporary folder for each test, and checked skips. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka.h needs the headers above to be included first. */
#include <cmocka.h>

#include "util/error.h"
#include "util/file.h"
#include "util/vec.h"

struct test {
	const char *file, *name;
	void (*run)(void **state);
};

void register_test(struct test *test);

/* Defines a test. The tests of a file run in the order of their lines, each in an empty folder. */
#define TEST(name)                                                                 \
	static void name(void **state);                                            \
	__attribute__((constructor(1000 + __LINE__))) static void add_##name(void) \
	{                                                                          \
		static struct test test = { __FILE__, #name, name };               \
		register_test(&test);                                              \
	}                                                                          \
	static void name(__attribute__((unused)) void **state)

/* Returns @pointer, and frees it when the current test ends. */
void *scoped(void *pointer);
#define formatted(...) ((char *)scoped(xasprintf(__VA_ARGS__)))

void write_file(const char *path, const void *data, size_t bytes);
void write_text(const char *path, const char *text);
/* Returns the contents of a file, or fails the test. @bytes may be NULL. */
char *read_file(const char *path, size_t *bytes);

/*
 * Skips the test, with the reason @why, unless @has is true. The skip counts as a failure unless
 * BBPROF_TEST_SKIPS lists @need, so that tests cannot be skipped unnoticed.
 */
void require(bool has, const char *need, const char *why);

void assert_contains(const char *text, const char *part);

#define assert_between(value, low, high)                                                  \
	do {                                                                              \
		double value_ = (double)(value);                                          \
		if (!(value_ >= (low) && value_ <= (high)))                               \
			fail_msg("%s is %g, not %g to %g", #value, value_, (double)(low), \
				 (double)(high));                                         \
	} while (0)

#define assert_ok(call)                                  \
	do {                                             \
		struct error *error_ = (call);           \
		if (error_)                              \
			fail_msg("%s", error_->message); \
	} while (0)

/* Checks that @error has @status and a hint, and that its text contains @part. Frees @error. */
void assert_error(struct error *error, enum status status, const char *part);
