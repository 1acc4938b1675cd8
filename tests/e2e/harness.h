/* Runs the built bbprof as a user would, and reads its output and result files. */
#pragma once

#include <jansson.h>

#include "support.h"

#define NOBODY 65534
#define PROFILE "bbprof-profile.json"
/* Options for a test that needs a result, but not an accurate one. */
#define QUICK "--no-plot", "-n", "1"

struct launch {
	const char *program; /* bbprof if NULL */
	void (*prepare)(void); /* runs in the child, before exec */
};

struct finished {
	pid_t pid;
	int status; /* exit status, or 128 + the signal that killed it */
	char *out, *err;
};

pid_t start_words(struct launch launch, const char *const *words);
/* Waits until the file at @path contains @part. Fails the test if @pid exits first. */
void await_text(pid_t pid, const char *path, const char *part);
/* Waits for @pid and collects its output. */
struct finished collect(pid_t pid);
/* Does the same, but fails the test if any other process of the test lives on. */
struct finished finish(pid_t pid);

#define start(launch, ...) start_words(launch, (const char *const[]){ __VA_ARGS__, NULL })
#define run_with(launch, ...) finish(start(launch, __VA_ARGS__))
#define bbprof(...) run_with((struct launch){ 0 }, __VA_ARGS__)
#define PREPARED(function) ((struct launch){ .prepare = (function) })

/* Returns @run if it exited with 0. Otherwise fails the test and prints its standard error. */
struct finished succeeds(struct finished run);
/*
 * Checks that @run exited with @status, and that its standard error ends with a "bbprof: " line and
 * a "hint: " line, one of which contains @part.
 */
void fails_with(struct finished run, int status, const char *part);

/*
 * These return the path of a file in the build folder, and of a program built from tests/targets.
 */
char *built(const char *path);
char *target(const char *name);
/* Copies @path into the test's folder, and returns the new path. */
char *copy_here(const char *path, const char *name);
void become_nobody(void);
void use_one_core(void);
void use_two_cores(void);

/* Parses a JSON file. The result is valid until the next call. */
json_t *load(const char *path);
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
bool has_warning(const json_t *result, const char *code);
/* Returns the page that starts @pages pages into the symbol @object, or NULL. */
json_t *page_of(const json_t *profile, const char *object, int pages);

/* Runs show, plot and report on the result at @path. The table and HTML must contain @words. */
void check_views(const char *path, const char *words);

void require_root(void);
void require_gnuplot(void);
void require_perf(void);
/*
 * Makes targets simulate a cache for the rest of this test: they run slowly while their hot page is
 * evicted. See targets/evicted.h.
 */
void simulate_cache(void);
