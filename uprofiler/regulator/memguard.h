/* Wraps the MemGuard ioctls of kprofiler.ko. Closing the file ends the regulation of its cores. */
#pragma once

#include "kprofiler/kprofiler.h"
#include "regulator/traffic_model.h"

/*
 * Sets the budget of @cpu to @per_s, in the unit of @model, which must have one term. If @fd
 * regulates that core already, only the rate changes. @yields asks for KPROFILER_GUARD_YIELD.
 */
FALLIBLE memguard_set(int fd, int cpu, const struct model *model, double per_s, uint64_t period_ns,
		      bool yields);
FALLIBLE memguard_report(int fd, int cpu, struct kprofiler_guard_report *report);
/* Returns the value of one event in the model's unit (bytes, or 1 for a budget in events). */
double memguard_event_weight(const struct model *model);
