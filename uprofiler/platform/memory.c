#include "platform/memory.h"

#include <glob.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "platform/cgroup_limits.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/page.h"
#include "util/signals.h"
#include "util/text.h"

#define HUGE_SETTINGS "/sys/kernel/mm/transparent_hugepage/"
/* The largest huge page that a smaller buffer is rounded up to. */
#define MAX_PADDING_BYTES (32U << 20)
/* This much of what a control group has left does not count as available. */
#define GROUP_SPARE_BYTES (8U << 20)

static uint64_t bytes_of(const char *meminfo, const char *key)
{
	const char *at = meminfo ? strstr(meminfo, key) : NULL;

	return at ? strtoull(at + strlen(key), NULL, 10) << 10 : 0;
}

static struct memory_amount machine_amount(int node)
{
	AUTO_FREE char *text = node == MEMORY_ALL_NODES ?
				       file_read("/proc/meminfo") :
				       file_read("/sys/devices/system/node/node%d/meminfo", node);

	/* A node has no MemAvailable, so its free memory and its page cache are added up. */
	return (struct memory_amount){ bytes_of(text, "MemTotal:"),
				       bytes_of(text, "MemAvailable:") ?:
									 bytes_of(text, "MemFree:") +
						       bytes_of(text, "Inactive(file):") +
						       bytes_of(text, "Active(file):") };
}

struct memory_amount memory_amount(int node)
{
	struct memory_amount amount = machine_amount(node);

	if (!amount.total_bytes)
		return amount;

	struct cgroup_memory group = cgroup_memory(CGROUP_SELF);

	/* Unlike MemAvailable, a group keeps nothing back for page tables, code and the stack. */
	group.available_bytes -=
		MIN(group.available_bytes, group.available_bytes / 64 + GROUP_SPARE_BYTES);
	return (struct memory_amount){ MIN(amount.total_bytes, group.limit_bytes),
				       MIN(amount.available_bytes, group.available_bytes) };
}

/* Whether huge pages of @bytes are set to @mode. Since Linux 6.8 each size may have its own. */
static bool has_huge_mode(uint64_t bytes, const char *mode)
{
	AUTO_FREE char *own = file_read(HUGE_SETTINGS "hugepages-%lukB/enabled", bytes >> 10);
	AUTO_FREE char *global = file_read(HUGE_SETTINGS "enabled");

	return strstr(own && !strstr(own, "[inherit]") ? own : global ?: "[never]", mode);
}

uint64_t memory_huge_page_bytes(void)
{
	uint64_t bytes = file_read_number(0, HUGE_SETTINGS "hpage_pmd_size");

	return has_huge_mode(bytes, "[never]") ? 0 : bytes;
}

bool memory_huge_pages_need_advice(void)
{
	return !has_huge_mode(memory_huge_page_bytes(), "[always]");
}

uint64_t memory_min_huge_page_bytes(void)
{
	uint64_t min_bytes = memory_huge_page_bytes();
	glob_t paths;

	if (glob(HUGE_SETTINGS "hugepages-*kB/enabled", 0, NULL, &paths))
		return min_bytes;
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		uint64_t bytes = strtoull(strrchr(paths.gl_pathv[i], '-') + 1, NULL, 10) << 10;

		if (!has_huge_mode(bytes, "[never]"))
			min_bytes = MIN(min_bytes ?: bytes, bytes);
	}
	globfree(&paths);
	return min_bytes;
}

struct error *buffer_init(struct buffer *buffer, uint64_t bytes)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		return error_errno(STATUS_MACHINE, "use a smaller size", "cannot map %s of memory",
				   text_size((double)bytes).text);
	*buffer = (struct buffer){ start, page_ceil(bytes) };
	madvise(start, bytes, MADV_NOHUGEPAGE);
	madvise(start, bytes, MADV_DONTFORK);
	return NULL;
}

struct error *buffer_init_huge(struct buffer *buffer, uint64_t bytes)
{
	uint64_t huge_bytes = memory_huge_page_bytes();

	/* A huge page can be far too large: with 64 KiB pages, it has 512 MiB. */
	if (!huge_bytes || huge_bytes > MAX(bytes, MAX_PADDING_BYTES))
		return buffer_init(buffer, bytes);
	bytes = roundup(bytes, huge_bytes);
	TRY(buffer_init(buffer, bytes + huge_bytes));

	/*
	 * This trims the buffer to huge-page alignment. The gap left after it keeps the kernel from
	 * merging it with the next buffer.
	 */
	uint64_t before = -(uintptr_t)buffer->start % huge_bytes;

	munmap(buffer->start, before);
	*buffer = (struct buffer){ buffer->start + before, bytes };
	munmap(buffer->start + bytes, huge_bytes - before);
	madvise(buffer->start, bytes, MADV_HUGEPAGE);
	return NULL;
}

double buffer_huge_share(const struct buffer *buffer)
{
	AUTO_FREE char *mappings = file_read("/proc/self/smaps");
	AUTO_FREE char *range = xasprintf("%08lx-%08lx ", (unsigned long)buffer->start,
					  (unsigned long)(buffer->start + buffer->bytes));

	return (double)bytes_of(strstr(mappings ?: "", range), "AnonHugePages:") /
	       (double)buffer->bytes;
}

void buffer_touch(const struct buffer *buffer)
{
	for (uint64_t at = 0; at < buffer->bytes && !signals_interrupted(); at += page_bytes())
		*(volatile char *)(buffer->start + at) = 1;
}

void buffer_deinit(struct buffer *buffer)
{
	if (buffer->start)
		munmap(buffer->start, buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

struct error *memory_check_available(uint64_t bytes, const char *what)
{
	uint64_t available_bytes = memory_amount(MEMORY_ALL_NODES).available_bytes;

	if (bytes <= available_bytes)
		return NULL;
	return error_new(STATUS_MACHINE,
			 cgroup_memory(CGROUP_SELF).limit_bytes == UINT64_MAX ?
				 "use a smaller size" :
				 "use a smaller size, or raise the memory limit of the container "
				 "or control group",
			 "%s would need %s, and %s of memory is available", what,
			 text_size((double)bytes).text, text_size((double)available_bytes).text);
}

void memory_drain_lru_batch(void)
{
	munmap(mmap(NULL, page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	       page_bytes());
}

double memory_fault_ns(void)
{
	const uint64_t pages = 128;
	double best_ns = NAN;

	for (int tries = 0; tries < 3; tries++) {
		CLEANUP(buffer_deinit) struct buffer buffer = { 0 };
		struct error *error = buffer_init(&buffer, pages * page_bytes());
		uint64_t start_ns = clock_now_ns();

		for (uint64_t i = 0; buffer.start && i < pages; i++)
			*(volatile char *)(buffer.start + i * page_bytes()) = 1;
		if (!error)
			best_ns =
				fmin(best_ns, (double)(clock_now_ns() - start_ns) / (double)pages);
		error_free(error);
	}
	return best_ns;
}
