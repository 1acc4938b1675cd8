#include "util/memory.h"

#include <string.h>
#include <sys/mman.h>

#include "util/file.h"
#include "util/page.h"
#include "util/text.h"

static uint64_t bytes_of(const char *meminfo, const char *key)
{
	const char *at = meminfo ? strstr(meminfo, key) : NULL;

	return at ? strtoull(at + strlen(key), NULL, 10) << 10 : 0;
}

struct memory_amount memory_amount(int node)
{
	AUTO_FREE char *text = node == MEMORY_ALL_NODES ?
				       file_read("/proc/meminfo") :
				       file_read("/sys/devices/system/node/node%d/meminfo", node);

	/* A node has no such estimate, but can drop its page cache too. */
	return (struct memory_amount){ bytes_of(text, "MemTotal:"),
				       bytes_of(text, "MemAvailable:") ?:
									 bytes_of(text, "MemFree:") +
						       bytes_of(text, "Inactive(file):") +
						       bytes_of(text, "Active(file):") };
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

void buffer_touch(const struct buffer *buffer)
{
	for (uint64_t at = 0; at < buffer->bytes; at += page_bytes())
		*(volatile char *)(buffer->start + at) = 1;
}

void buffer_deinit(struct buffer *buffer)
{
	if (buffer->start)
		munmap(buffer->start, buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
