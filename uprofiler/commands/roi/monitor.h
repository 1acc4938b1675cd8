/* Runs an instrumented program to its end, and collects what it publishes. */
#pragma once

#include "commands/roi/result.h"
#include "commands/roi/timeline.h"
#include "instrument/segment.h"
#include "process/child.h"

struct watch_spec {
	uint64_t period; /* one execution in so many is counted; 0 for all */
	uint64_t seed;
	uint64_t interval_ns; /* or 0 */
	bool live;
	const char *program;
	char *const *args; /* ends with NULL */
	const char *events; /* a list, or NULL */
	enum child_output output;
	const struct inheritance *inheritance;
};

/* All zeroes until watch_start(). */
struct watch {
	struct watch_spec spec;
	struct segment segment;
	struct timeline timeline;
	VEC(char *) events; /* ends with NULL */
	double instruction_ns;
	struct child child;
	bool ended;
	int wait_status;
	uint64_t start_ns, now_ns;
};

FALLIBLE watch_start(struct watch *watch, const struct watch_spec *spec);
/* Returns when the program has ended, or @until_ns after its start. */
void watch_wait(struct watch *watch, uint64_t until_ns);
/* The regions and threads so far. */
void watch_peek(const struct watch *watch, struct traffic_result *traffic);
/* After the end. Fails if no instrumented code has run. */
FALLIBLE watch_conclude(const struct watch *watch, struct traffic_result *result);
void watch_deinit(struct watch *watch);
