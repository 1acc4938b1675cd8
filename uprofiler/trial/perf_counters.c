#include "trial/perf_counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "util/parse.h"

struct perf_event_attr perf_counters_attributes(const struct pmu_event *event)
{
	struct perf_event_attr attributes = pmu_attributes(event, PMU_USER);

	attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.exclude_hv = 1;
	attributes.exclude_guest = 1;
	return attributes;
}

/* Returns the descriptor, or -1 and sets errno. */
static int open_event(const struct pmu_event *event, pid_t tid, int cpu)
{
	struct perf_event_attr attributes = perf_counters_attributes(event);

	attributes.type = pmu_type_on(event, cpu);
	attributes.disabled = 1;
	attributes.inherit = tid > 0;
	attributes.exclude_kernel &= tid >= 0;
	return pmu_open(&attributes, tid, cpu, -1);
}

/* Adds @fd to @counter if it is valid, and returns whether it is. */
static bool add_fd(struct open_counter *counter, int fd)
{
	if (fd >= 0)
		vec_push(&counter->fds, fd);
	return fd >= 0;
}

/*
 * Opens @event for the cores of @pmu, one by one if the event or the kernel cannot name a PMU.
 * Returns false and sets errno on a failure, other than that those cores lack the event.
 */
static bool open_on_pmu(struct open_counter *counter, const struct counted_event *event,
			const struct core_pmu *pmu, pid_t tid)
{
	struct pmu_event bound = event->pmu;

	if (pmu_bind(&bound, pmu) && add_fd(counter, open_event(&bound, tid, -1)))
		return true;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &pmu->cpus) &&
		    !add_fd(counter, open_event(&event->pmu, tid, cpu)))
			return errno == ENOENT;
	}
	return true;
}

static bool open_counter(struct open_counter *counter, const struct counted_event *event,
			 const core_pmu_list *pmus, pid_t tid, int cpu)
{
	if (cpu >= 0 || pmus->count < 2 || !pmu_is_core_event(&event->pmu))
		return add_fd(counter, open_event(&event->pmu, tid, cpu));
	vec_each(pmu, pmus) {
		if (!open_on_pmu(counter, event, pmu, tid))
			return false;
	}
	return counter->fds.count > 0;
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
		event->keepalive_fd = open_event(&event->pmu, 0, -1);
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

static struct error *open_all(struct perf_counters *events, const core_pmu_list *pmus, pid_t tid,
			      int cpu)
{
	for (size_t i = 0; i < events->list.count; i++) {
		vec_push(&events->open, .event = i);
		if (!open_counter(&events->open.at[events->open.count - 1], &events->list.at[i],
				  pmus, tid, cpu) &&
		    errno != ESRCH)
			return refusal(&events->list.at[i]);
	}
	return NULL;
}

static core_pmu_list needed_pmus(const struct perf_counters *events)
{
	return events->list.count ? pmu_list_core_pmus() : (core_pmu_list){ 0 };
}

struct error *perf_counters_open_on(struct perf_counters *events, pid_t tid, int cpu)
{
	core_pmu_list pmus AUTO_VEC = needed_pmus(events);

	return open_all(events, &pmus, tid, cpu);
}

struct error *perf_counters_open(struct perf_counters *events, const struct tracee *tracee)
{
	core_pmu_list pmus AUTO_VEC = needed_pmus(events);

	vec_each(task, &tracee->tasks)
		TRY(open_all(events, &pmus, task->tid, -1));
	return NULL;
}

void perf_counters_enable(const struct perf_counters *events, bool enable)
{
	vec_each(counter, &events->open) {
		vec_each(fd, &counter->fds)
			ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

/*
 * Adds the count of @counter to *@total. Each descriptor is enabled for as long as the thread runs,
 * but runs only on its own cores, so total = sum(count) * enabled / sum(running).
 */
static struct error *read_counter(const struct open_counter *counter, struct counted_event *event,
				  double *total)
{
	uint64_t count = 0, enabled_ns = UINT64_MAX, running_ns = 0;

	vec_each(fd, &counter->fds) {
		struct {
			uint64_t count, enabled_ns, running_ns;
		} reading = { 0 };

		if (read(*fd, &reading, sizeof(reading)) < 0)
			return error_system("cannot read the count of \"%s\"", event->name);
		count += reading.count;
		running_ns += reading.running_ns;
		enabled_ns = MIN(enabled_ns, reading.enabled_ns);
	}
	event->counted |= count > 0;
	event->multiplexed |= counter->fds.count && running_ns < enabled_ns;
	if (running_ns)
		*total += (double)count * (double)MAX(enabled_ns, running_ns) / (double)running_ns;
	return NULL;
}

struct error *perf_counters_read(struct perf_counters *events, double *counts)
{
	vec_each(counter, &events->open)
		TRY(read_counter(counter, &events->list.at[counter->event],
				 &counts[counter->event]));
	return NULL;
}

void perf_counters_close(struct perf_counters *events)
{
	vec_each(counter, &events->open) {
		vec_each(fd, &counter->fds)
			cleanup_close(fd);
		vec_free(&counter->fds);
	}
	vec_free(&events->open);
}
