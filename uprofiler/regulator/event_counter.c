#include "regulator/event_counter.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "kprofiler/shared/budget.h"
#include "platform/capability.h"

static int open_term(const struct dial *dial, size_t index, bool without_kernel)
{
	struct perf_event_attr attributes = pmu_attributes(
		&dial->model.terms[index].event, without_kernel ? PMU_USER : PMU_USER | PMU_KERNEL);
	bool is_leader = index == 0;

	attributes.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED;
	attributes.disabled = is_leader;
	attributes.pinned = is_leader;
	attributes.inherit = dial->tid > 0;
	return pmu_open(&attributes, dial->tid, dial->cpu, is_leader ? -1 : dial->fds[0]);
}

static void close_dial(struct dial *dial)
{
	for (size_t i = 0; i < dial->model.count; i++) {
		cleanup_close(&dial->fds[i]);
		dial->counts[i] = 0;
	}
	dial->enabled_ns = 0;
}

static struct error *open_dial(struct odometer *odometer, struct dial *dial)
{
	for (size_t i = 0; i < dial->model.count; i++) {
		dial->fds[i] = open_term(dial, i, odometer->kernel_refused);
		if (dial->fds[i] < 0 && errno == EACCES && !odometer->kernel_refused) {
			odometer->kernel_refused = true;
			dial->fds[i] = open_term(dial, i, true);
		}
		if (dial->fds[i] < 0) {
			int number = errno;

			close_dial(dial);
			return pmu_refusal(&dial->model.terms[i].event, number,
					   MODEL_OTHER_SOURCES);
		}
	}
	ioctl(dial->fds[0], PERF_EVENT_IOC_ENABLE, 0);
	return NULL;
}

struct error *odometer_add(struct odometer *odometer, const struct model *model, pid_t tid, int cpu)
{
	struct dial dial = { *model, tid, cpu, .enabled_ns = 0 };

	for (size_t i = 0; i < model->count; i++) {
		TRY(pmu_check_vendor(&model->terms[i].event));
		dial.fds[i] = -1;
	}
	capability_raise(CAP_PERFMON);
	TRY(open_dial(odometer, &dial));
	vec_append(&odometer->dials, dial);
	return NULL;
}

static struct error *read_dial(struct odometer *odometer, struct dial *dial)
{
	struct {
		uint64_t count, enabled_ns, counts[MODEL_MOST_TERMS];
	} reading = { .enabled_ns = dial->enabled_ns };
	ssize_t bytes = dial->fds[0] < 0 ? -1 : read(dial->fds[0], &reading, sizeof(reading));

	if (!bytes)
		return error_new(STATUS_MACHINE,
				 "stop other users of perf, or turn kernel.nmi_watchdog off",
				 "the processor has no counter left for \"%s\"",
				 dial->model.terms->event.name);
	for (size_t i = 0; i < reading.count && i < dial->model.count; i++) {
		odometer->total += dial->model.scale * dial->model.terms[i].weight *
				   (double)budget_delta(reading.counts[i], dial->counts[i], 64);
		dial->counts[i] = reading.counts[i];
	}

	/* The events of a core stand still for good once it has gone offline. */
	bool dead = dial->tid == ODOMETER_ALL_THREADS && reading.enabled_ns == dial->enabled_ns;

	dial->enabled_ns = reading.enabled_ns;
	if (dead) {
		close_dial(dial);
		error_free(open_dial(odometer, dial));
	}
	return NULL;
}

struct error *odometer_read(struct odometer *odometer)
{
	vec_each(dial, &odometer->dials)
		TRY(read_dial(odometer, dial));
	return NULL;
}

void odometer_deinit(struct odometer *odometer)
{
	vec_each(dial, &odometer->dials)
		close_dial(dial);
	vec_free(&odometer->dials);
}
