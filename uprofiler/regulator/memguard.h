/* The calls of MemGuard in kprofiler.ko. A core is free again once the file is closed. */
#pragma once

#include "kprofiler/kprofiler.h"
#include "regulator/traffic_model.h"

/* @model has one term, and @per_s is in its unit. For a guarded core only the rate changes. */
FALLIBLE memguard_set(int fd, int cpu, const struct model *model, double per_s, uint64_t period_ns);
FALLIBLE memguard_report(int fd, int cpu, struct kprofiler_guard_report *report);
/* What one event counts for. */
double memguard_event_weight(const struct model *model);
