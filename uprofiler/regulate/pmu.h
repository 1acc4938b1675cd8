/* The events that models and budgets are made of, by name. */
#pragma once

#include <stdint.h>

#include "util/error.h"
#include "util/text.h"

/* Whose processors know an event's code. */
enum pmu_vendor {
	PMU_ANY,
	PMU_ARM,
	PMU_AMD,
	PMU_INTEL,
};

struct pmu_event {
	char name[96];
	enum pmu_vendor vendor;
	uint32_t type; /* this and the next two as in struct perf_event_attr */
	uint64_t config, config1;
	bool user_only;
};

struct pmu_name {
	const char *name;
	enum pmu_vendor vendor;
	uint32_t type;
	uint64_t config;
	bool candidate; /* it may track memory traffic */
};

/* Ends with a NULL name. */
extern const struct pmu_name pmu_names[];

/* One of those, a raw code such as r17, or a name of libpfm4's. ":u" leaves the kernel out. */
FALLIBLE pmu_find(const char *name, struct pmu_event *event);
enum pmu_vendor pmu_vendor_here(void);
/* Fails for another vendor's event, whose code would count something else. */
FALLIBLE pmu_check_vendor(const struct pmu_event *event);
/* Why @event could not be counted, given the errno @number. */
NEVER_NULL FALLIBLE pmu_refusal(const struct pmu_event *event, int number);

#define PMU_OTHER_SOURCES                                                                         \
	"without counters, \"bbprof regulate\" works with --source roi (stressors, and programs " \
	"from \"bbprof cc\") and with software events such as --source event:task-clock"
