// SPDX-License-Identifier: GPL-2.0
#include "counter.h"

struct perf_event *counter_create(struct perf_event_attr *attributes, unsigned int cpu,
				  perf_overflow_handler_t handler, void *context)
{
	return perf_event_create_kernel_counter(attributes, cpu, NULL, handler, context);
}

void counter_release(struct perf_event *event)
{
	perf_event_release_kernel(event);
}

void *counter_context(const struct perf_event *event)
{
	return event->overflow_handler_context;
}

bool counter_is_counting(const struct perf_event *event)
{
	return event->state == PERF_EVENT_STATE_ACTIVE;
}

u64 counter_pause(struct perf_event *event)
{
	if (counter_is_counting(event)) {
		event->pmu->stop(event, PERF_EF_UPDATE);
		/*
		 * Clear perf's own throttling, or the next tick would start the event again. Until
		 * the event has stopped, an NMI could still throttle it.
		 */
		event->hw.interrupts = 0;
	}
	return local64_read(&event->count);
}

void counter_resume(struct perf_event *event, u64 events)
{
	if (!counter_is_counting(event))
		return;
	local64_set(&event->hw.period_left, events);
	event->pmu->start(event, PERF_EF_RELOAD);
}
