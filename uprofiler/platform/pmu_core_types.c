/* The part of pmu.h that deals with processors that have a PMU for each type of core. */
#include <glob.h>
#include <string.h>

#include "platform/cpus.h"
#include "platform/pmu.h"
#include "util/file.h"

#define EVENT_SOURCES "/sys/bus/event_source/devices"
/* PERF_PMU_TYPE_SHIFT, which the headers of Linux before 5.13 lack. */
#define EXTENDED_TYPE_SHIFT 32

core_pmu_list pmu_list_core_pmus(void)
{
	core_pmu_list pmus = { 0 };
	glob_t found;

	/* A PMU outside the cores has a file "cpumask" instead. */
	if (glob(EVENT_SOURCES "/*/cpus", 0, NULL, &found))
		return pmus;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		long type =
			file_read_number(-1, "%.*s/type", (int)(strrchr(path, '/') - path), path);
		cpu_set_t cpus = cpus_read(path);

		if (type >= 0 && CPU_COUNT(&cpus))
			vec_push(&pmus, (uint32_t)type, cpus);
	}
	globfree(&found);
	return pmus;
}

bool pmu_is_core_event(const struct pmu_event *event)
{
	return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE ||
	       event->type == PERF_TYPE_RAW;
}

/*
 * For a generic event on one core, the kernel finds the PMU itself. PERF_TYPE_RAW however is the
 * P-cores' own type on a hybrid x86, and the search ends there.
 */
uint32_t pmu_type_on(const struct pmu_event *event, int cpu)
{
	if (cpu < 0 || event->type != PERF_TYPE_RAW || event->is_from_libpfm)
		return event->type;

	core_pmu_list pmus AUTO_VEC = pmu_list_core_pmus();

	vec_each(pmu, &pmus) {
		if (CPU_ISSET(cpu, &pmu->cpus))
			return pmu->type;
	}
	return event->type;
}

/*
 * Returns whether a generic event can name @pmu. Only a PERF_TYPE_HARDWARE event shows that: for a
 * cache event, older kernels ignore the name and take the first PMU.
 */
static bool has_extended_type(const struct core_pmu *pmu)
{
	struct pmu_event cycles = { .type = PERF_TYPE_HARDWARE,
				    .config = PERF_COUNT_HW_CPU_CYCLES |
					      (uint64_t)pmu->type << EXTENDED_TYPE_SHIFT };
	struct perf_event_attr attributes = pmu_attributes(&cycles, PMU_USER);

	attributes.disabled = 1;

	AUTO_CLOSE int fd = pmu_open(&attributes, 0, -1, -1);

	return fd >= 0;
}

bool pmu_bind(struct pmu_event *event, const struct core_pmu *pmu)
{
	if (event->is_from_libpfm || (event->type != PERF_TYPE_RAW && !has_extended_type(pmu)))
		return false;
	if (event->type == PERF_TYPE_RAW)
		event->type = pmu->type;
	else
		event->config |= (uint64_t)pmu->type << EXTENDED_TYPE_SHIFT;
	return true;
}
