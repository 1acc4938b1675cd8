/* What the closed loop has done, in a bounded space however long it runs. */
#pragma once

#include "commands/inject/intensity_samples.h"
#include "commands/inject/result.h"

/* One call, or the sums of several. */
struct log_entry {
	double span_ns, count; /* since the call before: the time, and what was injected */
	double intensity, rate, runtime_ns, alone_ns;
	uint64_t calls, late_calls;
};

/* All zeroes is an empty one. */
struct logbook {
	VEC(struct log_entry) entries;
	unsigned int halvings; /* of the entries, each of which has doubled their calls */
	struct log_entry total;
	struct dose runtimes, shares; /* a random sample: as they were, and of the time alone */
	struct random random;
};

void logbook_add(struct logbook *log, struct log_entry call);
/* These need a call. */
struct response logbook_response(struct logbook *log, double quantile);
void logbook_timeline(const struct logbook *log, double bound, struct injection_result *injection);
void logbook_deinit(struct logbook *log);
