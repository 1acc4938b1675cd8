/* Runs an instrumented program to its end, and collects what it publishes. */
#pragma once

#include "commands/roi/result.h"
#include "commands/roi/timeline.h"
#include "instrument/segment.h"
#include "process/child.h"

struct monitor_spec {
	uint64_t period; /* one execution in so many is counted; 0 for all */
	uint64_t seed;
	uint64_t interval_ns; /* or 0 */
	bool live;
	const char *program;
	char *const *args; /* ends with NULL */
	const char *events; /* a list, or NULL */
	enum child_output output;
	const struct startup_env *startup;
};

/* All zeroes until monitor_start(). */
struct monitor {
	struct monitor_spec spec;
	struct segment segment;
	struct timeline timeline;
	VEC(char *) events; /* ends with NULL */
	double instruction_ns;
	struct child child;
	bool ended;
	int wait_status;
	uint64_t start_ns, now_ns;
};

FALLIBLE monitor_start(struct monitor *monitor, const struct monitor_spec *spec);
/* Returns when the program has ended, or @until_ns after its start. */
void monitor_wait(struct monitor *monitor, uint64_t until_ns);
/* The regions and threads so far. */
void monitor_peek(const struct monitor *monitor, struct traffic_result *traffic);
/* After the end. Fails if no instrumented code has run. */
FALLIBLE monitor_conclude(const struct monitor *monitor, struct traffic_result *result);
void monitor_deinit(struct monitor *monitor);
