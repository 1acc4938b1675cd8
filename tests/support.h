/* What all tests share: CMocka, a folder of their own, and skips that must be expected. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* CMocka needs those first. */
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

/* Frees @pointer when the test's folder is left. */
void *scoped(void *pointer);
#define formatted(...) ((char *)scoped(xasprintf(__VA_ARGS__)))

void write_file(const char *path, const void *data, size_t bytes);
void write_text(const char *path, const char *text);
/* Fails the test if the file cannot be read. @bytes may be NULL. */
char *read_file(const char *path, size_t *bytes);

/*
 * Skips the test unless it @has the @need. The skip fails unless BBPROF_TEST_SKIPS names that
 * need, so that a machine cannot lose tests unnoticed.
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

/* Checks the status, and that the message or the hint has @part. Consumes @error. */
void assert_error(struct error *error, enum status status, const char *part);
