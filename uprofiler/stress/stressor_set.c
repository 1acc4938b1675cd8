#include "stress/stressor_set.h"

#include <sys/param.h>

#include "platform/topology.h"
#include "util/page.h"
#include "util/signals.h"

uint64_t stressor_set_default_bytes(int cpu, size_t count)
{
	struct core core = core_read(CORES_DEVICES, cpu);
	uint64_t capacity = memory_amount(MEMORY_ALL_NODES).available_bytes / 2 / count;

	return page_ceil(MAX(MIN(core_beyond_cache_bytes(&core), capacity), 1));
}

void stressor_set_check_default(int cpu, size_t count, warning_list *warnings)
{
	struct core core = core_read(CORES_DEVICES, cpu);
	uint64_t bytes = stressor_set_default_bytes(cpu, count) * count;

	if (bytes < 2 * core_last_cache_bytes(&core))
		warning_add(warnings, "fits_cache",
			    "free some memory, or raise the limit of the container",
			    "the buffers have shrunk to %s to fit the available memory, so much of "
			    "their traffic stays in the cache",
			    text_size((double)bytes).text);
}

struct error *stressor_set_init(struct stressor_set *stressors, const cpu_list *cpus,
				uint64_t bytes)
{
	stressors->bytes = page_ceil(bytes) ?: stressor_set_default_bytes(cpus->at[0], cpus->count);
	TRY(memory_check_available(stressors->bytes * cpus->count, "the stressors"));
	TRY(buffer_init_huge(&stressors->buffer, stressors->bytes * cpus->count));
	buffer_touch(&stressors->buffer);
	TRY(signals_check());
	return stress_init_on(&stressors->stress, cpus);
}

struct error *stressor_set_start(struct stressor_set *stressors, enum kprofiler_op op,
				 enum kprofiler_pattern pattern)
{
	TRY(access_check_op(op, walk_widest_vectors()));
	stress_start(&stressors->stress,
		     &(struct stress_load){
			     op,
			     { { stressors->buffer.start, stressors->bytes, stressors->bytes } },
			     pattern == KPROFILER_PATTERN_RANDOM,
			     stressors->accesses });
	return signals_check();
}

void stressor_set_deinit(struct stressor_set *stressors)
{
	if (stressors->stress.count)
		stress_stop(&stressors->stress);
	stress_deinit(&stressors->stress);
	buffer_deinit(&stressors->buffer);
}
