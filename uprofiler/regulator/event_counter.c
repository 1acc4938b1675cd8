#include "regulator/event_counter.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "kprofiler/shared/budget.h"
#include "platform/capability.h"

static int open_term(const struct dial *dial, size_t index, bool without_kernel)
{
	const struct pmu_event *event = &dial->model.terms[index].event;
	struct perf_event_attr attributes = {
		.type = event->type,
		.size = sizeof(attributes),
		.config = event->config,
		.config1 = event->config1,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED,
		.disabled = !index,
		.pinned = !index,
		.inherit = dial->tid > 0,
		.exclude_user = event->levels == PMU_KERNEL,
		.exclude_kernel = event->levels == PMU_USER || (without_kernel && !event->levels),
	};

	return (int)syscall(SYS_perf_event_open, &attributes, dial->tid, dial->cpu,
			    index ? dial->fds[0] : -1, PERF_FLAG_FD_CLOEXEC);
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
