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

#define REGULATED_ENTITY_NO_LIMIT UINT64_MAX

struct regulated_entity;

struct regulated_entity_ops {
	/* Sets the count. */
	struct error *(*read)(struct regulated_entity *entity);
	/* Lets it spend so much more. NULL where the kernel does that. */
	void (*allow)(struct regulated_entity *entity, uint64_t allowance);
	/* A debt that would take longer to pay is forgiven, so that a core never seems dead. */
	uint32_t max_debt_us;
	bool has_report; /* read() fills in the module's report */
};

extern const struct regulated_entity_ops regulated_entity_program, regulated_entity_stressor,
	regulated_entity_core, regulated_entity_guarded;

/* Each kind uses some of the members, and the others are zeroes. */
struct regulated_entity {
	const struct regulated_entity_ops *ops;
	int cpu; /* or CPU_ANY */
	double per_s;

	struct event_counter counter; /* without one, it counts its own bytes */
	struct segment *segment;
	struct ptrace_throttle *ptrace_throttle;
	struct stressor *stressor;
	uint64_t line_bytes, lines; /* of that one: what a line counts for, and how many are done */
	double line_worth, spun; /* by the odometer: a line, and all the waiting at the limit */
	struct cpu_throttle *cpu_throttle;
	struct event_counter
		cpu_throttle_counter; /* of the holder's own events, where its spinning has any */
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

void regulated_entity_deinit(struct regulated_entity *entity);
