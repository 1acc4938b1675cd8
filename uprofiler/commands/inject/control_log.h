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
struct control_log {
	VEC(struct log_entry) entries;
	unsigned int halvings; /* of the entries, each of which has doubled their calls */
	struct log_entry total;
	struct intensity_samples runtimes,
		shares; /* a random sample: as they were, and of the time alone */
	struct random random;
};

void control_log_add(struct control_log *log, struct log_entry call);
/* These need a call. */
struct intensity_point control_log_point(struct control_log *log, double quantile);
void control_log_timeline(const struct control_log *log, double bound,
			  struct injection_result *injection);
void control_log_deinit(struct control_log *log);
