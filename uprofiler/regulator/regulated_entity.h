/* A subject with a budget (a program, a stressor or a core), and how to count and throttle it. */
#pragma once

#include "instrument/shared_counts.h"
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
	/* Updates entity->count. */
	struct error *(*read)(struct regulated_entity *entity);
	/* Lets the entity use @allowance more; 0 stops it. NULL if the module throttles it. */
	void (*allow)(struct regulated_entity *entity, uint64_t allowance);
	/* The debt is capped at this much time, so that a core never seems dead. 0 means no cap. */
	uint32_t max_debt_us;
	bool has_report; /* read() fills in entity->report */
};

extern const struct regulated_entity_ops regulated_entity_program, regulated_entity_stressor,
	regulated_entity_core, regulated_entity_memguard;

/* Each kind of entity uses only some of the members, and leaves the others zero. */
struct regulated_entity {
	const struct regulated_entity_ops *ops;
	int cpu; /* or CPU_ANY */
	double per_s; /* the budget */

	struct event_counter counter; /* has no groups if the subject counts its own bytes */
	struct segment *segment; /* a program's own byte counts, or NULL */
	struct ptrace_throttle *ptrace_throttle;
	struct stressor *stressor;
	uint64_t line_bytes; /* bytes that the stressor counts per cache line */
	uint64_t lines; /* cache lines that the stressor had accessed at the last poll */
	double count_per_line; /* growth of counter.total per cache line of the stressor */
	double spin_count; /* part of counter.total from the stressor's spinning while throttled */
	struct cpu_throttle *cpu_throttle;
	/* Counts the events that cpu_throttle's spinning causes, which are not charged. */
	struct event_counter cpu_throttle_counter;
	int memguard_fd;
	struct model memguard_model;
	struct kprofiler_guard_report report;

	struct budget budget;
	uint64_t count, delta; /* the total, and its growth since the previous poll */
	uint64_t count_ns; /* when the module took the count, or 0 for the time of the poll */
	bool stopped;
	uint64_t throttled_ns, throttles;
	struct history history;
};

void regulated_entity_deinit(struct regulated_entity *entity);
