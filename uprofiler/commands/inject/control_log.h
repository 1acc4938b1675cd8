/* Records what the closed loop does, in bounded memory however long it runs. */
#pragma once

#include "commands/inject/intensity_point.h"
#include "commands/inject/result.h"

/* One call, or the sums of several. */
struct log_entry {
	double span_ns, count; /* time passed and amount injected since the previous call */
	double intensity, rate, runtime_ns, alone_ns;
	uint64_t calls, late_calls;
};

/* A zeroed log is empty. */
struct control_log {
	VEC(struct log_entry) entries;
	/* How often entries were merged in pairs; each holds 2^halvings calls. */
	unsigned int halvings;
	struct log_entry total;
	/* Reservoir samples of the calls' runtime_ns, and of runtime_ns / alone_ns. */
	struct intensity_samples runtimes, ratios;
	struct random random;
};

void control_log_add(struct control_log *log, struct log_entry call);
/* Summarizes all calls as one point. The log must not be empty. */
struct intensity_point control_log_point(struct control_log *log, double quantile);
/* Appends the means of each entry to the timeline of @injection. */
void control_log_timeline(const struct control_log *log, double bound,
			  struct injection_result *injection);
void control_log_deinit(struct control_log *log);
