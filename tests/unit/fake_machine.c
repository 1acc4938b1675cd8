#include "unit/fake_machine.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "platform/cpus.h"
#include "platform/pmu.h"
#include "regulator/calibration_load.h"
#include "support.h"

#define MAX_FDS 1024
#define CPU_FILE(name) "sys/devices/system/cpu/cpu%d/" name
#define INTEL "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 151\n"
#define AMD "vendor_id\t: AuthenticAMD\ncpu family\t: 26\nmodel\t\t: 36\n"

struct core_type {
	int first, last;
	const char *pmu; /* NULL if the first type's PMU serves these cores too */
	uint32_t pmu_type;
	unsigned int midr, capacity, khz; /* 0 for a missing file */
};

static const struct board {
	const char *cpuinfo, *compatible; /* x86 has the first, and arm64 the second */
	struct core_type types[2];
} boards[] = {
	[FAKE_RK3588] = { NULL,
			  "rockchip,rk3588",
			  { { 0, 3, "armv8_cortex_a55", 8, 0x412fd050, 414, 1800000 },
			    { 4, 7, "armv8_cortex_a76", 9, 0x414fd0b0, 1024, 2400000 } } },
	[FAKE_ORIN] = { NULL,
			"nvidia,tegra234",
			{ { 0, 7, "armv8_cortex_a78", 8, 0x410fd421, 1024, 2201600 },
			  { 8, 11, NULL, 8, 0x410fd421, 1024, 2201600 } } },
	[FAKE_ALDER_LAKE] = { INTEL,
			      NULL,
			      { { 0, 7, "cpu_core", PERF_TYPE_RAW, 0, 0, 0 },
				{ 8, 15, "cpu_atom", 10, 0, 0, 0 } } },
	[FAKE_STRIX_POINT] = { AMD,
			       NULL,
			       { { 0, 3, "cpu", PERF_TYPE_RAW, 0, 1024, 5100000 },
				 { 4, 11, NULL, PERF_TYPE_RAW, 0, 1024, 3300000 } } },
};

struct fake_machine fake_machine;
static const struct board *board;
static cpu_set_t affinity;

/* Indexed by descriptor. */
static struct fake_event {
	bool is_open, is_enabled;
	uint32_t pmu_type;
	int cpu, leader;
	uint64_t read_format, count, enabled_ns, running_ns;
} events[MAX_FDS];

static void put(char *path, const char *text)
{
	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	write_text(path, text);
}

static void put_core(int cpu, const struct core_type *type)
{
	if (type->midr)
		put(formatted(CPU_FILE("regs/identification/midr_el1"), cpu),
		    formatted("0x%016x\n", type->midr));
	if (type->capacity)
		put(formatted(CPU_FILE("cpu_capacity"), cpu), formatted("%u\n", type->capacity));
	if (type->khz)
		put(formatted(CPU_FILE("cpufreq/cpuinfo_max_freq"), cpu),
		    formatted("%u\n", type->khz));
}

/* In sysfs, the folder under /sys/bus is a link to the one under /sys/devices. */
static void put_pmu(const char *folder, const struct core_type *type, int last)
{
	put(formatted("sys/%s/%s/type", folder, type->pmu), formatted("%u\n", type->pmu_type));
	if (strcmp(type->pmu, "cpu") != 0)
		put(formatted("sys/%s/%s/cpus", folder, type->pmu),
		    formatted("%d-%d\n", type->first, last));
}

void fake_machine_boot(enum fake_board which, const char *cpus)
{
	board = &boards[which];
	fake_machine = (struct fake_machine){ true, { 1, 1 }, .running_share = 1 };
	assert_true(cpus_parse(cpus, &affinity));
	file_remove_tree("sys");
	put(formatted("proc/meminfo"), "MemTotal: 8000000 kB\nMemAvailable: 4000000 kB\n");
	put(formatted("proc/cpuinfo"), board->cpuinfo ?: "");
	put(formatted("proc/device-tree/compatible"), board->compatible ?: "");
	put(formatted("sys/devices/system/cpu/online"), formatted("0-%d\n", board->types[1].last));
	for (const struct core_type *type = board->types; type < board->types + 2; type++) {
		int last = board->types[1].pmu ? type->last : board->types[1].last;

		for (int cpu = type->first; cpu <= type->last; cpu++)
			put_core(cpu, type);
		if (!type->pmu)
			continue;
		put_pmu("devices", type, last);
		put_pmu("bus/event_source/devices", type, last);
	}
}

void fake_machine_set_memory(unsigned int cache_mib, unsigned int available_mib)
{
	put(formatted("proc/meminfo"),
	    formatted("MemTotal: 8000000 kB\nMemAvailable: %u kB\n", available_mib << 10));
	for (int cpu = 0; cpu <= board->types[1].last; cpu++) {
		const char *folder = formatted("sys/devices/system/cpu/cpu%d/cache/index0", cpu);

		put(formatted("%s/level", folder), "2\n");
		put(formatted("%s/type", folder), "Unified\n");
		put(formatted("%s/size", folder), formatted("%uK\n", cache_mib << 10));
	}
}

static int type_of(int cpu)
{
	return cpu >= board->types[1].first;
}

void fake_machine_run(int cpu, uint64_t lines)
{
	double running_ns = (double)lines * fake_machine.running_share;

	for (struct fake_event *event = events; event < events + MAX_FDS; event++) {
		if (!event->is_open || !events[event->leader].is_enabled)
			continue;
		event->enabled_ns += lines;
		if (event->pmu_type != board->types[type_of(cpu)].pmu_type ||
		    (event->cpu >= 0 && event->cpu != cpu))
			continue;
		event->running_ns += (uint64_t)running_ns;
		event->count += (uint64_t)(running_ns * fake_machine.events_per_line[type_of(cpu)]);
	}
}

/*
 * Returns the type of the PMU that the kernel binds an event to, or 0. An event that names a PMU
 * gets that one or none, and PERF_TYPE_RAW names one on x86. Any other gets the PMU of its core, or
 * the first PMU if it has no core.
 */
static uint32_t bind_event(const struct perf_event_attr *attributes, int cpu)
{
	bool is_generic =
		attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE;
	uint32_t named = is_generic ? (uint32_t)(attributes->config >> 32) : attributes->type;

	/* Linux 5.10 reads only the low 24 bits of a cache event. */
	if (is_generic && named && !fake_machine.has_extended_type) {
		if (attributes->type == PERF_TYPE_HARDWARE)
			return 0;
		named = 0;
	}
	if (named == PERF_TYPE_RAW && !board->cpuinfo)
		named = 0;
	for (int i = 0; i < 2; i++) {
		if ((!named || named == board->types[i].pmu_type) && (cpu < 0 || type_of(cpu) == i))
			return board->types[i].pmu_type;
	}
	return 0;
}

static const char *redirect(const char *path)
{
	bool is_fake = text_starts_with(path, "/sys/devices/") ||
		       text_starts_with(path, "/sys/bus/") ||
		       text_starts_with(path, "/proc/cpuinfo") ||
		       text_starts_with(path, "/proc/meminfo") ||
		       text_starts_with(path, "/proc/device-tree/");

	return board && is_fake ? path + 1 : path;
}

/* The linker dictates these names. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAPPER(type, name, ...)         \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

WRAPPER(int, open, const char *path, int flags, mode_t mode)
{
	return __real_open(redirect(path), flags, mode);
}

WRAPPER(int, glob, const char *pattern, int flags, int (*on_error)(const char *, int),
	glob_t *found)
{
	return __real_glob(redirect(pattern), flags, on_error, found);
}

WRAPPER(int, sched_getaffinity, UNUSED pid_t tid, UNUSED size_t bytes, cpu_set_t *set)
{
	*set = affinity;
	return 0;
}

WRAPPER(int, sched_setaffinity, UNUSED pid_t tid, UNUSED size_t bytes, const cpu_set_t *set)
{
	affinity = *set;
	return 0;
}

WRAPPER(int, pmu_open, const struct perf_event_attr *attributes, UNUSED pid_t tid, int cpu,
	int group_fd)
{
	uint32_t pmu_type = bind_event(attributes, cpu);

	if (!pmu_type || (group_fd >= 0 && events[group_fd].pmu_type != pmu_type)) {
		errno = pmu_type ? EINVAL : ENOENT;
		return -1;
	}

	int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

	assert_between(fd, 0, MAX_FDS - 1);
	events[fd] = (struct fake_event){
		true, !attributes->disabled,	    pmu_type,
		cpu,  group_fd < 0 ? fd : group_fd, .read_format = attributes->read_format
	};
	return fd;
}

/* A board has its own vendor's events, whatever this machine's processor is. */
WRAPPER(struct error *, pmu_check_vendor, UNUSED const struct pmu_event *event)
{
	return NULL;
}

static bool is_event(int fd)
{
	return fd >= 0 && fd < MAX_FDS && events[fd].is_open;
}

WRAPPER(int, close, int fd)
{
	if (is_event(fd))
		events[fd].is_open = false;
	return __real_close(fd);
}

WRAPPER(int, ioctl, int fd, unsigned long request, void *argument)
{
	if (request == KPROFILER_IOC_GUARD)
		fake_machine.guard = *(struct kprofiler_guard *)argument;
	else if (is_event(fd))
		events[fd].is_enabled = request == PERF_EVENT_IOC_ENABLE;
	else
		return __real_ioctl(fd, request, argument);
	return 0;
}

/* Knows two formats: a group with its time enabled, and one event with both times. */
WRAPPER(ssize_t, read, int fd, void *buffer, size_t bytes)
{
	if (!is_event(fd))
		return __real_read(fd, buffer, bytes);

	uint64_t *words = buffer;

	words[0] = events[fd].count;
	words[1] = events[fd].enabled_ns;
	words[2] = events[fd].running_ns;
	if (!(events[fd].read_format & PERF_FORMAT_GROUP))
		return 3 * sizeof(*words);
	words[0] = 0;
	for (int member = 0; member < MAX_FDS; member++) {
		if (is_event(member) && events[member].leader == fd)
			words[2 + words[0]++] = events[member].count;
	}
	return (ssize_t)((2 + words[0]) * sizeof(*words));
}

/* The calibration loads run on the core that the thread is pinned to. */
WRAPPER(uint64_t, calibration_load_iterate, UNUSED const struct calibration_load *load,
	UNUSED enum kprofiler_op op, uint64_t bytes, uint64_t iterations)
{
	uint64_t lines = bytes / KPROFILER_LINE_BYTES * iterations;

	assert_int_equal(CPU_COUNT(&affinity), 1);
	fake_machine_run(cpus_fastest(&affinity), lines);
	return lines;
}

WRAPPER(double, calibration_load_run_for, UNUSED const struct calibration_load *load, uint64_t ns)
{
	fake_machine_run(cpus_fastest(&affinity), ns);
	return (double)(ns * access_counted_bytes(KPROFILER_OP_MODIFY));
}

/* Nothing reads the buffer, so its pages need not exist. */
WRAPPER(void, buffer_touch, UNUSED const struct buffer *buffer)
{
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
