/* Perf events by name, for every command that counts them. */
#pragma once

#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/error.h"
#include "util/text.h"
#include "util/vec.h"

/* The vendor whose processors have an event. */
enum pmu_vendor {
	PMU_ANY,
	PMU_ARM,
	PMU_AMD,
	PMU_INTEL,
};

enum {
	PMU_USER = 1,
	PMU_KERNEL = 2,
};

struct pmu_event {
	char name[96];
	enum pmu_vendor vendor;
	uint32_t type; /* @type, @config and @config1 are as in struct perf_event_attr */
	uint64_t config, config1;
	unsigned int levels; /* PMU_USER and PMU_KERNEL as the name asks, or 0 for the default */
	bool is_from_libpfm; /* a raw code then has its meaning on one type of core only */
};

struct pmu_name {
	const char *name;
	enum pmu_vendor vendor;
	uint32_t type;
	uint64_t config;
	bool candidate; /* "bbprof counters" tries it as a measure of memory traffic */
	uint64_t config1;
};

/* A PMU that serves some of the cores. Arm has one for each type of core, and so has a hybrid x86.
 */
struct core_pmu {
	uint32_t type;
	cpu_set_t cpus;
};

typedef VEC(struct core_pmu) core_pmu_list;

/* The events that bbprof knows without libpfm4. The last entry has a NULL name. */
extern const struct pmu_name pmu_names[];

/*
 * Looks up @name, which is one of pmu_names, a raw code such as r17, or a libpfm4 name. The
 * suffixes ":u" and ":k" select privilege levels.
 */
FALLIBLE pmu_find(const char *name, struct pmu_event *event);
enum pmu_vendor pmu_vendor_here(void);
/* Fails for another vendor's event, whose code would count something else. */
FALLIBLE pmu_check_vendor(const struct pmu_event *event);
/*
 * Returns the attributes that select @event. It counts at the levels that its name asks for, or
 * else at @default_levels.
 */
struct perf_event_attr pmu_attributes(const struct pmu_event *event, unsigned int default_levels);
/* Returns the PMUs that list their cores, for the caller to free. Other x86 processors have none.
 */
core_pmu_list pmu_list_core_pmus(void);
/* Whether the kernel binds @event to one core PMU, so that it counts only on that PMU's cores. */
bool pmu_is_core_event(const struct pmu_event *event);
/* Returns the perf type with which @event opens on @cpu. */
uint32_t pmu_type_on(const struct pmu_event *event, int cpu);
/*
 * Changes the core event @event so that it counts on the cores of @pmu, and returns whether it
 * could. A generic event needs Linux 5.13 on x86 and 6.6 on arm64, and libpfm4's never can.
 */
bool pmu_bind(struct pmu_event *event, const struct core_pmu *pmu);
/* Calls perf_event_open(2), with the descriptor closed on exec. */
int pmu_open(const struct perf_event_attr *attributes, pid_t tid, int cpu, int group_fd);
/*
 * Returns the error for perf_event_open() failing on @event with the errno @number. If the machine
 * has no such counter, the hint is @instead.
 */
NEVER_NULL FALLIBLE pmu_open_error(const struct pmu_event *event, int number, const char *instead);

#define PMU_OWN_NAMES \
	"a name such as cycles, l2d_cache_refill or task-clock, a raw code such as r17"
