/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A perf counter that is set from an interrupt. perf_event_period() sleeps, so this goes through
 * the PMU's own operations, as KVM does on arm64.
 */
#ifndef KPROFILER_COUNTER_H
#define KPROFILER_COUNTER_H

#include <linux/perf_event.h>

struct perf_event *counter_create(struct perf_event_attr *attributes, unsigned int cpu,
				  perf_overflow_handler_t handler, void *context);
void counter_release(struct perf_event *event);
void *counter_context(const struct perf_event *event);

/* The rest is for the counter's own core, with interrupts off. */

/* False if others have taken the hardware, or the core has been offline. */
bool counter_is_counting(const struct perf_event *event);
/* Returns the count. One that is counting must be resumed before interrupts are on again. */
u64 counter_pause(struct perf_event *event);
/* The next overflow comes after @events. */
void counter_resume(struct perf_event *event, u64 events);

#endif
