#include "stress/stressor_set.h"

#include <sys/param.h>

#include "platform/topology.h"
#include "util/page.h"
#include "util/signals.h"

uint64_t crew_usual_bytes(int cpu, size_t count)
{
	struct core core = core_read(CORES_DEVICES, cpu);
	uint64_t room = memory_amount(MEMORY_ALL_NODES).available_bytes / 2 / count;

	return page_ceil(MAX(MIN(core_beyond_cache_bytes(&core), room), 1));
}

struct error *crew_init(struct crew *crew, const cpu_list *cpus, uint64_t bytes)
{
	crew->bytes = page_ceil(bytes) ?: crew_usual_bytes(cpus->at[0], cpus->count);
	TRY(memory_check_room(crew->bytes * cpus->count, "the stressors"));
	TRY(buffer_init_huge(&crew->buffer, crew->bytes * cpus->count));
	buffer_touch(&crew->buffer);
	TRY(signals_check());
	return stress_init_on(&crew->stress, cpus);
}

struct error *crew_start(struct crew *crew, enum kprofiler_op op, enum kprofiler_pattern pattern)
{
	TRY(access_check_op(op, walk_widest_vectors()));
	stress_start(&crew->stress,
		     &(struct stress_load){ op,
					    { { crew->buffer.start, crew->bytes, crew->bytes } },
					    pattern == KPROFILER_PATTERN_RANDOM,
					    crew->accesses });
	return signals_check();
}

void crew_deinit(struct crew *crew)
{
	if (crew->stress.count)
		stress_stop(&crew->stress);
	stress_deinit(&crew->stress);
	buffer_deinit(&crew->buffer);
}
