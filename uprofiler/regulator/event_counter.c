#include "regulator/event_counter.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "kprofiler/shared/budget.h"
#include "platform/capability.h"

static int open_term(const struct perf_group *group, size_t index, bool without_kernel)
{
	struct perf_event_attr attributes =
		pmu_attributes(&group->model.terms[index].event,
			       without_kernel ? PMU_USER : PMU_USER | PMU_KERNEL);
	bool is_leader = index == 0;

	attributes.type = pmu_type_on(&group->model.terms[index].event, group->cpu);
	attributes.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED;
	attributes.disabled = is_leader;
	attributes.pinned = is_leader;
	attributes.inherit = group->inherits;
	return pmu_open(&attributes, group->tid, group->cpu, is_leader ? -1 : group->fds[0]);
}

static void close_group(struct perf_group *group)
{
	for (size_t i = 0; i < group->model.count; i++) {
		cleanup_close(&group->fds[i]);
		group->counts[i] = 0;
	}
	group->enabled_ns = 0;
}

static struct error *open_group(struct event_counter *counter, struct perf_group *group)
{
	for (size_t i = 0; i < group->model.count; i++) {
		group->fds[i] = open_term(group, i, counter->kernel_refused);
		if (group->fds[i] < 0 && errno == EACCES && !counter->kernel_refused) {
			counter->kernel_refused = true;
			group->fds[i] = open_term(group, i, true);
		}
		if (group->fds[i] < 0) {
			int number = errno;

			close_group(group);
			if (number == ESRCH && !group->inherits)
				return NULL;
			return pmu_open_error(&group->model.terms[i].event, number,
					      MODEL_OTHER_SOURCES);
		}
	}
	ioctl(group->fds[0], PERF_EVENT_IOC_ENABLE, 0);
	return NULL;
}

static struct error *add_group(struct event_counter *counter, struct perf_group *group)
{
	for (size_t i = 0; i < group->model.count; i++)
		group->fds[i] = -1;
	TRY(open_group(counter, group));
	vec_append(&counter->groups, *group);
	return NULL;
}

struct error *event_counter_prepare(const struct model *model)
{
	for (size_t i = 0; i < model->count; i++)
		TRY(pmu_check_vendor(&model->terms[i].event));
	capability_raise(CAP_PERFMON);
	return NULL;
}

struct error *event_counter_add(struct event_counter *counter, const struct model *model, pid_t tid,
				int cpu)
{
	TRY(event_counter_prepare(model));
	return add_group(counter, &(struct perf_group){ *model, tid, cpu, .inherits = tid > 0 });
}

struct error *event_counter_add_thread(struct event_counter *counter, const struct model *model,
				       pid_t tid, int cpu)
{
	return add_group(counter, &(struct perf_group){ *model, tid, cpu, .inherits = false });
}

bool event_counter_has_thread(const struct event_counter *counter, pid_t tid)
{
	vec_each(group, &counter->groups) {
		if (group->tid == tid)
			return true;
	}
	return false;
}

static struct error *read_group(struct event_counter *counter, struct perf_group *group)
{
	struct {
		uint64_t count, enabled_ns, counts[MODEL_MAX_TERMS];
	} reading = { .enabled_ns = group->enabled_ns };
	ssize_t bytes = group->fds[0] < 0 ? -1 : read(group->fds[0], &reading, sizeof(reading));

	if (!bytes)
		return error_new(STATUS_MACHINE,
				 "stop other users of perf, or turn kernel.nmi_watchdog off",
				 "the processor has no counter left for \"%s\"",
				 group->model.terms->event.name);
	for (size_t i = 0; i < reading.count && i < group->model.count; i++) {
		counter->total += group->model.scale * group->model.terms[i].weight *
				  (double)budget_delta(reading.counts[i], group->counts[i], 64);
		group->counts[i] = reading.counts[i];
	}

	group->has_run = reading.enabled_ns != group->enabled_ns;
	group->enabled_ns = reading.enabled_ns;
	/* The events of a core stop for good when it goes offline, so they are reopened. */
	if (group->tid == EVENT_COUNTER_ALL_THREADS && !group->has_run) {
		close_group(group);
		error_free(open_group(counter, group));
	}
	return NULL;
}

struct error *event_counter_read(struct event_counter *counter)
{
	vec_each(group, &counter->groups)
		TRY(read_group(counter, group));
	return NULL;
}

void event_counter_remove_thread(struct event_counter *counter, pid_t tid)
{
	for (size_t i = counter->groups.count; i--;) {
		struct perf_group *group = &counter->groups.at[i];

		if (group->tid != tid)
			continue;
		/* A group that has just lost its counters takes the counts of one period with it.
		 */
		error_free(read_group(counter, group));
		close_group(group);
		*group = counter->groups.at[--counter->groups.count];
	}
}

void event_counter_deinit(struct event_counter *counter)
{
	vec_each(group, &counter->groups)
		close_group(group);
	vec_free(&counter->groups);
}
