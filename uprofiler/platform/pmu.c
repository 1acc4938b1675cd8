#include "platform/pmu.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "defs.h"
#include "platform/pmu_libpfm.h"
#include "util/file.h"

#define SOFTWARE(name, config) \
	name, PMU_ANY, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, .candidate = false
#define HARDWARE(name, config) name, PMU_ANY, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define LAST_CACHE(name, op, result)                                        \
	name, PMU_INTEL, PERF_TYPE_HW_CACHE,                                \
		PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_OP_##op << 8 | \
			PERF_COUNT_HW_CACHE_RESULT_##result << 16,          \
		.candidate = true
#define ARM(name, code) name, PMU_ARM, PERF_TYPE_RAW, code, .candidate = true
#define AMD(name, code) name, PMU_AMD, PERF_TYPE_RAW, code, .candidate = true
/* These exist on few processors, so they are tried only where a model uses them. */
#define AMD_MODEL(name, code) name, PMU_AMD, PERF_TYPE_RAW, code, .candidate = false
#define OFFCORE(name, code, response) name, PMU_INTEL, PERF_TYPE_RAW, code, .config1 = response

const struct pmu_name pmu_names[] = {
	{ SOFTWARE("task-clock", TASK_CLOCK) },
	{ SOFTWARE("cpu-clock", CPU_CLOCK) },
	{ SOFTWARE("page-faults", PAGE_FAULTS) },
	{ SOFTWARE("minor-faults", PAGE_FAULTS_MIN) },
	{ SOFTWARE("major-faults", PAGE_FAULTS_MAJ) },
	{ SOFTWARE("context-switches", CONTEXT_SWITCHES) },
	{ HARDWARE("cycles", CPU_CYCLES), .candidate = false },
	{ HARDWARE("instructions", INSTRUCTIONS), .candidate = false },
	{ HARDWARE("cache-references", CACHE_REFERENCES), .candidate = true },
	{ HARDWARE("cache-misses", CACHE_MISSES), .candidate = true },

	{ LAST_CACHE("LLC-loads", READ, ACCESS) },
	{ LAST_CACHE("LLC-load-misses", READ, MISS) },
	{ LAST_CACHE("LLC-stores", WRITE, ACCESS) },
	{ LAST_CACHE("LLC-store-misses", WRITE, MISS) },

	/* Prefetches into the L3 cache that miss it, which cache-misses leaves out. */
	{ OFFCORE("skx_l3_prefetch_misses", 0x01b7, 0x3fbc000180) },
	{ OFFCORE("icx_l3_prefetch_misses", 0x01b7, 0x94002380) },
	{ OFFCORE("spr_l3_prefetch_misses", 0x012a, 0x94002380) },

	/* L1 data cache fills from any node's DRAM: in total (from Zen 3 on), and by cause. */
	{ AMD("dram_fills", 0x4844) },
	{ AMD("dram_demand_fills", 0x4843) },
	{ AMD("dram_software_prefetch_fills", 0x4859) },
	{ AMD("dram_hardware_prefetch_fills", 0x485a) },
	/*
	 * Prefetches into the L2 cache that miss the L3 cache. From Zen 4 on, the unit mask can
	 * leave out those of the L1 prefetchers, which are L1 fills too.
	 */
	{ AMD("l2_prefetch_l3_misses", 0xff72) },
	{ AMD_MODEL("l2_own_prefetch_l3_misses", 0x1f72) },
	/* L2 fills from any node's DRAM, from Zen 5 on. Bit 8 of the event 0x165 goes into bit 32.
	 */
	{ AMD_MODEL("l2_dram_fills", 0x100004865) },

	{ ARM("l1d_cache", 0x04) },
	{ ARM("l1d_cache_rd", 0x40) },
	{ ARM("l1d_cache_wr", 0x41) },
	{ ARM("l1d_cache_refill", 0x03) },
	{ ARM("l1d_cache_lmiss_rd", 0x39) },
	{ ARM("l1d_cache_refill_rd", 0x42) },
	{ ARM("l1d_cache_refill_wr", 0x43) },
	{ ARM("l1d_cache_allocate", 0x1f) },
	{ ARM("l1d_cache_wb", 0x15) },
	{ ARM("l1d_cache_wb_clean", 0x47) },
	{ ARM("l1d_cache_wb_victim", 0x46) },
	{ ARM("l2d_cache", 0x16) },
	{ ARM("l2d_cache_rd", 0x50) },
	{ ARM("l2d_cache_wr", 0x51) },
	{ ARM("l2d_cache_refill", 0x17) },
	{ ARM("l2d_cache_lmiss_rd", 0x4009) },
	{ ARM("l2d_cache_refill_rd", 0x52) },
	{ ARM("l2d_cache_allocate", 0x20) },
	{ ARM("l2d_cache_wb", 0x18) },
	{ ARM("l2d_cache_wb_clean", 0x57) },
	{ ARM("l2d_cache_wb_victim", 0x56) },
	{ ARM("l3d_cache", 0x2b) },
	{ ARM("l3d_cache_rd", 0xa0) },
	{ ARM("ll_cache_rd", 0x36) },
	{ ARM("l3d_cache_refill", 0x2a) },
	{ ARM("ll_cache_miss_rd", 0x37) },
	{ ARM("l3d_cache_lmiss_rd", 0x400b) },
	{ ARM("l3d_cache_refill_rd", 0xa2) },
	{ ARM("l3d_cache_allocate", 0x29) },
	{ ARM("l3d_cache_wb", 0x2c) },
	{ ARM("mem_access", 0x13) },
	{ ARM("mem_access_rd", 0x66) },
	{ ARM("mem_access_wr", 0x67) },
	{ ARM("bus_access", 0x19) },
	{ ARM("bus_access_rd", 0x60) },
	{ ARM("bus_access_wr", 0x61) },
	{ 0 },
};

static bool find_builtin(const char *name, struct pmu_event *event)
{
	for (const struct pmu_name *known = pmu_names; known->name; known++) {
		if (strcasecmp(name, known->name) != 0)
			continue;
		/* Only raw codes depend on the vendor. The kernel translates generic events. */
		event->vendor = known->type == PERF_TYPE_RAW ? known->vendor : PMU_ANY;
		event->type = known->type;
		event->config = known->config;
		event->config1 = known->config1;
		return true;
	}
	if (name[0] != 'r' || !name[1] || name[1 + strspn(name + 1, "0123456789abcdefABCDEF")] ||
	    strlen(name) > 17)
		return false;
	event->type = PERF_TYPE_RAW;
	event->config = strtoull(name + 1, NULL, 16);
	return true;
}

struct error *pmu_find(const char *name, struct pmu_event *event)
{
	AUTO_FREE char *bare = xstrdup(name);

	*event = (struct pmu_event){ 0 };
	snprintf(event->name, sizeof(event->name), "%s", name);
	for (char *end; (end = strrchr(bare, ':')) && end[1] && !end[1 + strspn(end + 1, "uk")];
	     *end = '\0')
		event->levels |=
			(strchr(end, 'u') ? PMU_USER : 0) | (strchr(end, 'k') ? PMU_KERNEL : 0);
	event->is_from_libpfm = !find_builtin(bare, event);
	return event->is_from_libpfm ? libpfm_find_event(bare, event) : NULL;
}

enum pmu_vendor pmu_vendor_here(void)
{
	if (strcmp(ARCH_NAME, "x86_64") != 0)
		return PMU_ARM;

	AUTO_FREE char *cpuinfo = file_read("/proc/cpuinfo");
	const char *vendor = file_field(cpuinfo, "vendor_id") ?: "";

	return text_starts_with(vendor, "AuthenticAMD") ? PMU_AMD :
	       text_starts_with(vendor, "GenuineIntel") ? PMU_INTEL :
							  PMU_ANY;
}

struct error *pmu_check_vendor(const struct pmu_event *event)
{
	static const char *const names[] = {
		[PMU_ARM] = "Arm", [PMU_AMD] = "AMD", [PMU_INTEL] = "Intel"
	};

	if (!event->vendor || event->vendor == pmu_vendor_here())
		return NULL;
	return error_new(STATUS_MACHINE, "\"bbprof counters\" lists the events of this processor",
			 "\"%s\" is an event of %s processors", event->name, names[event->vendor]);
}

struct error *pmu_open_error(const struct pmu_event *event, int number, const char *instead)
{
	errno = number;
	if (number == ENOENT || number == EOPNOTSUPP || number == ENODEV)
		return error_because(CAUSE_NO_COUNTER,
				     error_new(STATUS_MACHINE, instead,
					       "this machine has no counter for \"%s\"",
					       event->name));
	return error_errno(
		STATUS_MACHINE,
		number == EINVAL ?
			"the processor may have too few counters; use fewer events" :
			"counting a program needs kernel.perf_event_paranoid of 2 or less and a "
			"container that allows it; counting the kernel or a core needs root or "
			"CAP_PERFMON",
		"cannot count \"%s\"", event->name);
}

struct perf_event_attr pmu_attributes(const struct pmu_event *event, unsigned int default_levels)
{
	unsigned int levels = event->levels ?: default_levels;

	return (struct perf_event_attr){
		.type = event->type,
		.size = sizeof(struct perf_event_attr),
		.config = event->config,
		.config1 = event->config1,
		.exclude_user = !(levels & PMU_USER),
		.exclude_kernel = !(levels & PMU_KERNEL),
	};
}

int pmu_open(const struct perf_event_attr *attributes, pid_t tid, int cpu, int group_fd)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, group_fd,
			    PERF_FLAG_FD_CLOEXEC);
}
