/* Runs an instrumented program to its end, and collects what it publishes. */
#pragma once

#include "commands/roi/result.h"
#include "commands/roi/timeline.h"
#include "instrument/shared_counts.h"
#include "process/untimed_child.h"
#include "util/string_list.h"

struct monitor_spec {
	uint64_t period; /* sampling period: one execution in this many is counted; 0 counts all */
	uint64_t seed;
	uint64_t interval_ns; /* time between polls, or 0 for the default */
	bool live;
	const char *program;
	char *const *args; /* ends with NULL */
	const char *events; /* comma-separated perf events, or NULL */
	enum child_output output;
	const struct startup_env *startup;
};

/* Must be zeroed before monitor_start(). */
struct monitor {
	struct monitor_spec spec;
	struct segment segment;
	struct timeline timeline;
	string_list events; /* the names from region_events_configure(), and then NULL */
	double instruction_ns;
	struct child child;
	bool ended;
	int wait_status;
	uint64_t start_ns, now_ns;
};

FALLIBLE monitor_start(struct monitor *monitor, const struct monitor_spec *spec);
/* Polls the segment until the program has ended, or until @until_ns after its start. */
void monitor_wait(struct monitor *monitor, uint64_t until_ns);
/* Fills @traffic with the records of the regions and threads so far. */
void monitor_snapshot(const struct monitor *monitor, struct traffic_result *traffic);
/* Fills @result after the program has ended. Fails if it ran no instrumented code. */
FALLIBLE monitor_finish(const struct monitor *monitor, struct traffic_result *result);
void monitor_deinit(struct monitor *monitor);
