/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A per-CPU perf counter whose period can be changed from interrupt context. perf_event_period()
 * sleeps, so this calls the PMU's operations directly, as KVM does on arm64.
 */
#ifndef KPROFILER_COUNTER_H
#define KPROFILER_COUNTER_H

#include <linux/perf_event.h>

struct perf_event *counter_create(struct perf_event_attr *attributes, unsigned int cpu,
				  perf_overflow_handler_t handler, void *context);
void counter_release(struct perf_event *event);
void *counter_context(const struct perf_event *event);

/* Call the following on the counter's own CPU, with interrupts disabled. */

/* Returns false if another perf user has the hardware counter, or the CPU has been offline. */
bool counter_is_counting(const struct perf_event *event);
/* Stops the counter and returns its count. Resume it before enabling interrupts again. */
u64 counter_pause(struct perf_event *event);
/* Restarts a paused counter, so that it overflows after @events more events. */
void counter_resume(struct perf_event *event, u64 events);

#endif
