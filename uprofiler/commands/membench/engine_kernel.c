/* The kernel engine. The module runs the slices, in buffers that only the kernel maps. */
#include <errno.h>
#include <sys/ioctl.h>

#include "commands/membench/engine.h"
#include "platform/module_client.h"
#include "pool/pool_node.h"
#include "util/signals.h"
#include "util/text.h"

#define USE_USER "use --engine user"

static struct error *explain_buffer(const struct engine_memory *memory, int number)
{
	if (number == EXDEV)
		return error_new(STATUS_MACHINE, USE_USER,
				 "the kernel engine cannot allocate its buffer on %s",
				 memory->pool->name);
	errno = number;
	return error_errno(
		STATUS_MACHINE,
		number == ENOTTY ?
			"load the module that belongs to this bbprof" :
			"use a smaller size; \"bbprof pools\" shows how full each pool is",
		"the module cannot make a buffer of %s in the pool %s",
		text_size((double)memory->bytes).text, memory->pool->name);
}

static struct error *kernel_map(struct engine_memory *memory)
{
	const struct pool *pool = memory->pool;
	struct kprofiler_buffer request = { KPROFILER_VERSION, .bytes = page_ceil(memory->bytes),
					    .node = pool->node };

	if (memory->uncached)
		request.flags = KPROFILER_BUFFER_UNCACHED;
	else if (pool->maps_huge)
		request.flags = KPROFILER_BUFFER_HUGE;
	if (pool->ops->open_module)
		TRY(pool->ops->open_module(pool, memory->bytes, &memory->fd));
	else
		TRY(module_open(&memory->fd));
	if (pool->node != MEMORY_ALL_NODES)
		TRY(pool_node_confine(pool));

	int number = ioctl(memory->fd, KPROFILER_IOC_BUFFER, &request) ? errno : 0;

	if (pool->node != MEMORY_ALL_NODES)
		pool_node_release();
	if (number)
		return signals_check() ?: explain_buffer(memory, number);
	memory->huge_share = !!(request.flags & KPROFILER_BUFFER_HUGE);
	if (memory->uncached == !!(request.flags & KPROFILER_BUFFER_UNCACHED))
		return NULL;
	return error_hint(error_new(STATUS_MACHINE, NULL, "this machine cannot map the pool %s %s",
				    pool->name, memory->uncached ? "uncached" : "cached"),
			  "use --cache %s", memory->uncached ? "flushed" : "uncached");
}

static struct error *explain_run(void)
{
	switch (errno) {
	case EIO:
		return engine_corrupt_chase();
	case ENODEV:
		return error_new(STATUS_FAILED, "\"lscpu -e\" lists the cores",
				 "a core went offline during the benchmark");
	case ETIMEDOUT:
		return error_new(STATUS_MACHINE, "stop real-time work, or " USE_USER,
				 "the kernel engine needs every core at once, and one did not "
				 "respond in time");
	case EOPNOTSUPP:
		return error_new(STATUS_MACHINE, "choose narrower --vectors, or " USE_USER,
				 "the kernel has turned off instructions that the benchmark needs");
	default:
		return error_system("the module cannot run the benchmark");
	}
}

static struct error *kernel_run(struct engine_batch *batch)
{
	AUTO_FREE struct kprofiler_lane *workers = xcalloc(batch->worker_count, sizeof(*workers));
	struct kprofiler_bench request = { KPROFILER_VERSION,  batch->worker_count,
					   (uintptr_t)workers, batch->slices,
					   batch->slice_ns,    (uintptr_t)batch->tallies };
	struct error *error = NULL;

	for (size_t i = 0; i < batch->worker_count; i++) {
		workers[i] = batch->workers[i].spec;
		workers[i].buffer = batch->workers[i].memory->fd;
		TRY(perf_counters_open_on(&batch->workers[i].events, -1, (int)workers[i].cpu));
	}
	for (size_t i = 0; i < batch->worker_count; i++)
		perf_counters_enable(&batch->workers[i].events, true);
	/* Ctrl-Z also interrupts the ioctl, so retry unless the signal asks bbprof to quit. */
	while (!error && ioctl(workers->buffer, KPROFILER_IOC_BENCH, &request))
		error = errno == EINTR ? signals_check() : explain_run();
	for (size_t i = 0; i < batch->worker_count; i++)
		perf_counters_enable(&batch->workers[i].events, false);
	return error;
}

const struct engine engine_kernel = {
	.name = "kernel", .maps_uncached = true, .map = kernel_map, .run = kernel_run
};
