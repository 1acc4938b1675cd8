/* Runs the built bbprof as a user would, and reads what it leaves. */
#pragma once

#include <jansson.h>

#include "support.h"

#define NOBODY 65534
#define PROFILE "bbprof-profile.json"
/* For a test that needs a result, and no precision. */
#define QUICK "--no-plot", "-n", "1"

struct launch {
	const char *program; /* bbprof if NULL */
	void (*prepare)(void); /* runs in the child, before exec */
};

struct finished {
	pid_t pid;
	int status; /* 128 and the signal, if it was killed */
	char *out, *err;
};

pid_t start_words(struct launch launch, const char *const *words);
/* Waits until the file at @path exists and has @part. Fails the test if @pid ends first. */
void await_text(pid_t pid, const char *path, const char *part);
/* Also fails the test if a process is left behind. */
struct finished finish(pid_t pid);

#define start(launch, ...) start_words(launch, (const char *const[]){ __VA_ARGS__, NULL })
#define run_with(launch, ...) finish(start(launch, __VA_ARGS__))
#define bbprof(...) run_with((struct launch){ 0 }, __VA_ARGS__)
#define PREPARED(function) ((struct launch){ .prepare = (function) })

/* These print bbprof's messages when they fail. */
struct finished succeeds(struct finished run);
/* Standard error must end with a line that names the cause, and a hint. One of them has @part. */
void fails_with(struct finished run, int status, const char *part);

/* The path of a file under the build folder, and of one of tests/targets. */
char *built(const char *path);
char *target(const char *name);
/* Copies @path into the test's folder, and returns the new path. */
char *copy_here(const char *path, const char *name);
void become_nobody(void);
void use_one_core(void);
void use_two_cores(void);

/* Valid until the next call. */
json_t *load(const char *path);
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
bool has_warning(const json_t *result, const char *code);
/* The page that starts @pages pages into the symbol @object, or NULL. */
json_t *page_of(const json_t *profile, const char *object, int pages);

/* Shows, plots and reports the result at @path, whose table and page must have the @words. */
void check_views(const char *path, const char *words);

void require_root(void);
void require_gnuplot(void);
void require_perf(void);
/* For the rest of this test, a target is slow while its hot page is evicted: targets/evicted.h. */
void simulate_cache(void);
