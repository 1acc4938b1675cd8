#include "regulator/memguard.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>

#include "kprofiler/shared/budget.h"
#include "util/clock.h"

#define USE_MEMPOL "use --policy mempol"

static struct error *guard_error(int cpu, const struct pmu_event *event, int number)
{
	switch (number) {
	case ENOTTY:
		return error_new(STATUS_MACHINE, "build and load the module of this release",
				 "the loaded kprofiler module has no MemGuard");
	case EBUSY:
		return error_new(STATUS_MACHINE, "end the other \"bbprof regulate\"",
				 "core %d is being regulated already", cpu);
	case ENODEV:
		return error_new(STATUS_MACHINE, "bring it online", "core %d is offline", cpu);
	case EOPNOTSUPP:
		return error_new(STATUS_MACHINE, USE_MEMPOL,
				 "\"%s\" cannot raise overflow interrupts here, or the kernel has "
				 "no perf events",
				 event->name);
	case ENOSPC:
		return error_new(STATUS_MACHINE, "stop other users of perf",
				 "core %d has no counter left for \"%s\"", cpu, event->name);
	default:
		return pmu_open_error(event, number, MODEL_OTHER_SOURCES);
	}
}

double memguard_event_weight(const struct model *model)
{
	return model->scale * model->terms->weight;
}

struct error *memguard_set(int fd, int cpu, const struct model *model, double per_s,
			   uint64_t period_ns, bool yields)
{
	const struct pmu_event *event = &model->terms->event;
	struct kprofiler_guard guard = {
		.version = KPROFILER_VERSION,
		.cpu = (__u32)cpu,
		.flags = (event->levels == PMU_USER ? KPROFILER_GUARD_USER_ONLY : 0) |
			 (yields ? KPROFILER_GUARD_YIELD : 0),
		.event_type = pmu_type_on(event, cpu),
		.event_config = event->config,
		.event_config1 = event->config1,
		.events_per_s = (__u64)fmin(fmax(per_s / memguard_event_weight(model), 1),
					    BUDGET_MAX_PER_S),
		.period_us = (__u32)(period_ns / NS_PER_US),
	};

	TRY(pmu_check_vendor(event));
	return ioctl(fd, KPROFILER_IOC_GUARD, &guard) ? guard_error(cpu, event, errno) : NULL;
}

struct error *memguard_report(int fd, int cpu, struct kprofiler_guard_report *report)
{
	*report = (struct kprofiler_guard_report){ KPROFILER_VERSION, .cpu = (__u32)cpu };
	return ioctl(fd, KPROFILER_IOC_GUARD_REPORT, report) ?
		       error_system("cannot read MemGuard's figures for core %d", cpu) :
		       NULL;
}
