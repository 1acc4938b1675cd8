#include "trial/perf_counters.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "util/parse.h"

struct perf_event_attr perf_counters_attributes(const struct counted_event *event)
{
	struct perf_event_attr attributes = pmu_attributes(&event->pmu, PMU_USER);

	attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.exclude_hv = 1;
	attributes.exclude_guest = 1;
	return attributes;
}

static int open_event(const struct counted_event *event, pid_t tid, int cpu)
{
	struct perf_event_attr attributes = perf_counters_attributes(event);

	attributes.disabled = 1;
	attributes.inherit = tid > 0;
	attributes.exclude_kernel &= cpu < 0;
	return pmu_open(&attributes, tid, cpu, -1);
}

static struct error *refusal(const struct counted_event *event)
{
	return pmu_open_error(&event->pmu, errno,
			      "virtual machines often have no hardware counters; software "
			      "events such as task-clock work");
}

struct error *perf_counters_init(struct perf_counters *events, const char *names)
{
	for (char *name; (name = parse_next_name(&names));) {
		vec_push(&events->list, name, .keepalive_fd = -1);

		struct counted_event *event = &events->list.at[events->list.count - 1];

		TRY(pmu_find(name, &event->pmu));
		TRY(pmu_check_vendor(&event->pmu));
		event->keepalive_fd = open_event(event, 0, -1);
		if (event->keepalive_fd < 0)
			return refusal(event);
	}
	return NULL;
}

void perf_counters_deinit(struct perf_counters *events)
{
	perf_counters_close(events);
	vec_each(event, &events->list) {
		free(event->name);
		cleanup_close(&event->keepalive_fd);
	}
	vec_free(&events->list);
}

struct error *perf_counters_open_on(struct perf_counters *events, pid_t tid, int cpu)
{
	vec_each(event, &events->list) {
		int fd = open_event(event, tid, cpu);

		if (fd < 0 && errno != ESRCH)
			return refusal(event);
		vec_push(&events->fds, fd);
	}
	return NULL;
}

struct error *perf_counters_open(struct perf_counters *events, const struct tracee *tracee)
{
	vec_each(task, &tracee->tasks)
		TRY(perf_counters_open_on(events, task->tid, -1));
	return NULL;
}

void perf_counters_enable(const struct perf_counters *events, bool enable)
{
	vec_each(fd, &events->fds)
		ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

struct error *perf_counters_read(struct perf_counters *events, double *counts)
{
	for (size_t i = 0; i < events->fds.count; i++) {
		size_t index = i % events->list.count;
		struct counted_event *event = &events->list.at[index];
		struct {
			uint64_t count, enabled_ns, running_ns;
		} reading = { 0 };

		if (events->fds.at[i] >= 0 &&
		    read(events->fds.at[i], &reading, sizeof(reading)) < 0)
			return error_system("cannot read the count of \"%s\"", event->name);
		event->counted |= reading.count > 0;
		event->multiplexed |= reading.running_ns < reading.enabled_ns;
		if (reading.running_ns)
			counts[index] += (double)reading.count * (double)reading.enabled_ns /
					 (double)reading.running_ns;
	}
	return NULL;
}

void perf_counters_close(struct perf_counters *events)
{
	vec_each(fd, &events->fds)
		cleanup_close(fd);
	vec_free(&events->fds);
}
