/* What has a budget: how it is counted, and how it is stopped. */
#pragma once

#include "instrument/segment.h"
#include "kprofiler/shared/budget.h"
#include "regulator/count_history.h"
#include "regulator/cpu_throttle.h"
#include "regulator/event_counter.h"
#include "regulator/memguard.h"
#include "regulator/ptrace_throttle.h"
#include "stress/stress.h"

#define SPENDER_NO_LIMIT UINT64_MAX

struct spender;

struct spender_ops {
	/* Sets the count. */
	struct error *(*read)(struct spender *spender);
	/* Lets it spend so much more. NULL where the kernel does that. */
	void (*allow)(struct spender *spender, uint64_t allowance);
	/* A debt that would take longer to pay is forgiven, so that a core never seems dead. */
	uint32_t most_debt_us;
	bool has_report; /* read() fills in the module's report */
};

extern const struct spender_ops spender_program, spender_stressor, spender_core, spender_guarded;

/* Each kind uses some of the members, and the others are zeroes. */
struct spender {
	const struct spender_ops *ops;
	int cpu; /* or CPU_ANY */
	double per_s;

	struct odometer odometer; /* without one, it counts its own bytes */
	struct segment *segment;
	struct leash *leash;
	struct stressor *stressor;
	uint64_t line_bytes, lines; /* of that one: what a line counts for, and how many are done */
	double line_worth, spun; /* by the odometer: a line, and all the waiting at the limit */
	struct holder *holder;
	struct odometer holders; /* of the holder's own events, where its spinning has any */
	int guard_fd;
	struct model guard_model;
	struct kprofiler_guard_report report;

	struct budget budget;
	uint64_t count, grown; /* in all, and since the poll before */
	uint64_t count_ns; /* when that was so, if not at the poll */
	bool stopped;
	uint64_t throttled_ns, throttles;
	struct history history;
};

void spender_deinit(struct spender *spender);
