/* Helpers for the pool tests. The addresses match those that tests/vm/suite gives the module. */
#pragma once

#include <sys/ioctl.h>

#include "e2e/frame_observer.h"
#include "subject.h"

#define BYTES_ZONE(start, bytes) RANGE_ZONE((start) / PAGE, ((start) + (bytes)) / PAGE)
#ifdef __aarch64__
#define SECOND_NODE 0x70000000UL
#define RANGE_POOL 0x68000000UL
#else
#define SECOND_NODE 0x30000000UL
#define RANGE_POOL 0x32000000UL
#define DEVICE_POOL 0x20000000UL /* reserved by memmap= in scripts/vm */
#endif
#define SECOND_NODE_ZONE BYTES_ZONE(SECOND_NODE, 256UL << 20)
#define RANGE_POOL_ZONE BYTES_ZONE(RANGE_POOL, 8 << 20)

/* Decides by the kernel's name, so that the tests need not trust the module's own answer. */
static inline bool kernel_can_migrate(void)
{
	const char *name = getenv("VM_KERNEL") ?: "";

	return strcmp(name, "arm64-6.1") != 0 && strcmp(name, "arm64-5.10") != 0 &&
	       strcmp(name, "amd64-5.10") != 0;
}

static inline bool kernel_is_patched(void)
{
	const char *name = getenv("VM_KERNEL") ?: "";

	return strstr(name, "debug") || strstr(name, "patched");
}

static inline struct kprofiler_pool pool_named(const char *name)
{
	struct kprofiler_pool pool = { .version = KPROFILER_VERSION };

	snprintf(pool.name, sizeof(pool.name), "%s", name);
	return pool;
}

static inline uint64_t pages_in_use(const char *name)
{
	struct kprofiler_pool pool = pool_named(name);
	AUTO_CLOSE int device = open_device();

	assert_int_equal(ioctl(device, KPROFILER_IOC_POOL_INFO, &pool), 0);
	return pool.pages - pool.free_pages;
}

/* Checks that the pool is all free. It waits, since a frame can be busy just after an exit. */
static inline void assert_all_returned(const char *name)
{
	for (int waited = 0; waited < 100 && pages_in_use(name); waited++)
		usleep(20000);
	assert_int_equal(pages_in_use(name), 0);
}
