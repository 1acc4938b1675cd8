#include "platform/topology.h"

#include <string.h>
#include <sys/param.h>

#include "platform/cpus.h"
#include "util/file.h"

#define CPU "%s/system/cpu/cpu%d/"
#define CACHE CPU "cache/index%d/"
/*
 * The cache size to assume if the kernel lists none. It is enough for the boards where that
 * happens.
 */
#define UNLISTED_CACHE_BYTES (8U << 20)
/* A buffer beyond the caches is a multiple of the last-level cache, within these limits. */
#define MIN_BEYOND_BYTES (128ULL << 20)
#define BEYOND_MULTIPLE 8
#define MAX_BEYOND_BYTES (2ULL << 30)
#define IMPLEMENTER_ARM 0x41

/* Returns the name of an arm64 core from its MIDR_EL1 register. */
static struct label name_arm64(uint64_t midr)
{
	static const struct {
		unsigned int part;
		const char *name;
	} parts[] = {
		{ 0xd03, "Cortex-A53" },  { 0xd04, "Cortex-A35" },  { 0xd05, "Cortex-A55" },
		{ 0xd07, "Cortex-A57" },  { 0xd08, "Cortex-A72" },  { 0xd09, "Cortex-A73" },
		{ 0xd0b, "Cortex-A76" },  { 0xd0c, "Neoverse-N1" }, { 0xd0d, "Cortex-A77" },
		{ 0xd40, "Neoverse-V1" }, { 0xd41, "Cortex-A78" },  { 0xd42, "Cortex-A78AE" },
		{ 0xd44, "Cortex-X1" },	  { 0xd46, "Cortex-A510" }, { 0xd47, "Cortex-A710" },
		{ 0xd48, "Cortex-X2" },	  { 0xd49, "Neoverse-N2" }, { 0xd4f, "Neoverse-V2" },
		{ 0xd80, "Cortex-A520" }, { 0xd81, "Cortex-A720" },
	};
	unsigned int implementer = midr >> 24 & 0xff, part = midr >> 4 & 0xfff;
	struct label label;

	snprintf(label.text, sizeof(label.text), "part 0x%02x:0x%03x", implementer, part);
	for (size_t i = 0; implementer == IMPLEMENTER_ARM && i < ARRAY_SIZE(parts); i++) {
		if (parts[i].part == part)
			snprintf(label.text, sizeof(label.text), "%s", parts[i].name);
	}
	return label;
}

/* Parses and frees a list of cores. Returns an empty set if @list is NULL or malformed. */
static cpu_set_t take_set(char *list)
{
	cpu_set_t set;

	if (list)
		list[strcspn(list, "\n")] = '\0';
	if (!list || !cpus_parse(list, &set))
		CPU_ZERO(&set);
	free(list);
	return set;
}

/* Whether the perf @device covers @cpu. Intel's hybrid processors have one per type of core. */
static bool is_listed(const char *devices, const char *device, int cpu)
{
	cpu_set_t set = take_set(file_read("%s/%s/cpus", devices, device));

	return CPU_ISSET(cpu, &set);
}

static struct label name_type(const char *devices, const struct core *core)
{
	AUTO_FREE char *midr = file_read(CPU "regs/identification/midr_el1", devices, core->cpu);
	struct label label = { "core" };

	if (midr)
		return name_arm64(strtoull(midr, NULL, 16));
	if (is_listed(devices, "cpu_core", core->cpu))
		return (struct label){ "P-core" };
	if (is_listed(devices, "cpu_atom", core->cpu))
		return (struct label){ "E-core" };
	/* The core types of AMD's mixed processors differ in the size of their last-level cache. */
	if (core_last_cache_bytes(core))
		snprintf(label.text, sizeof(label.text), "%.16s cache",
			 text_size((double)core_last_cache_bytes(core)).text);
	return label;
}

struct core core_read(const char *devices, int cpu)
{
	struct core core = { .cpu = cpu };
	long level;

	for (int i = 0; (level = file_read_number(0, CACHE "level", devices, cpu, i)) > 0; i++) {
		AUTO_FREE char *type = file_read(CACHE "type", devices, cpu, i);

		if (level <= CORES_MAX_LEVELS && !text_starts_with(type ?: "", "Instruction"))
			core.cache_bytes[level - 1] =
				(uint64_t)file_read_number(0, CACHE "size", devices, cpu, i) << 10;
	}
	core.type = name_type(devices, &core);
	return core;
}

uint64_t core_last_cache_bytes(const struct core *core)
{
	uint64_t bytes = 0;

	for (int i = 0; i < CORES_MAX_LEVELS; i++)
		bytes = core->cache_bytes[i] ?: bytes;
	return bytes;
}

uint64_t core_assumed_cache_bytes(const struct core *core)
{
	return core_last_cache_bytes(core) ?: UNLISTED_CACHE_BYTES;
}

uint64_t core_beyond_cache_bytes(const struct core *core)
{
	return MIN(MAX(BEYOND_MULTIPLE * core_last_cache_bytes(core), MIN_BEYOND_BYTES),
		   MAX_BEYOND_BYTES);
}

bool cores_are_alike(const struct core *a, const struct core *b)
{
	return strcmp(a->type.text, b->type.text) == 0;
}

cpu_set_t cores_cluster(const char *devices, int cpu)
{
	static const char *const lists[] = { "topology/cluster_cpus_list",
					     "cache/index2/shared_cpu_list",
					     "cache/index3/shared_cpu_list",
					     "topology/core_siblings_list" };
	cpu_set_t own = take_set(file_read(CPU "topology/thread_siblings_list", devices, cpu));

	CPU_SET(cpu, &own);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		cpu_set_t set = take_set(file_read(CPU "%s", devices, cpu, lists[i]));

		if (CPU_COUNT(&set) > CPU_COUNT(&own))
			return set;
	}
	return own;
}

cpu_set_t cores_one_of_each_type(const cpu_set_t *set)
{
	VEC(struct core) types AUTO_VEC = { 0 };
	cpu_set_t chosen = { 0 };

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, set))
			continue;

		struct core core = core_read(CORES_DEVICES, cpu);
		bool is_new = true;

		vec_each(type, &types)
			is_new &= !cores_are_alike(type, &core);
		if (is_new) {
			vec_append(&types, core);
			CPU_SET(cpu, &chosen);
		}
	}
	return chosen;
}
