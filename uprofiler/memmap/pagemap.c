#include "memmap/pagemap.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "util/signals.h"

struct error *pagemap_open(pid_t tid, int *fd)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/pagemap", tid);

	*fd = open(path, O_RDONLY | O_CLOEXEC);
	return *fd < 0 ? error_errno(STATUS_MACHINE, PAGEMAP_HINT, "cannot open %s", path) : NULL;
}

struct error *pagemap_read(int fd, remote_addr start, uint64_t *entries, size_t count)
{
	ssize_t bytes = (ssize_t)(count * sizeof(*entries));

	if (pread(fd, entries, bytes, (off_t)(start / page_bytes() * sizeof(*entries))) == bytes)
		return NULL;
	return error_errno(STATUS_MACHINE, PAGEMAP_HINT, "cannot read the target's pagemap");
}

/* PAGEMAP_SCAN, from Linux 6.7, which older headers lack. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
	uint64_t inverted, required, any_of, returned;
};

#define SCAN _IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT (1 << 3)

/*
 * Returns the first page of @range that may be present, or its end. Before Linux 6.7 that is its
 * start, since the kernel cannot search.
 */
static remote_addr skip_absent(int fd, struct range range)
{
	struct {
		uint64_t start, end, categories;
	} first;
	struct scan_request request = { sizeof(request),	  .start = range.start,
					.end = range.end,	  .regions = (uintptr_t)&first,
					.region_count = 1,	  .max_pages = 1,
					.required = SCAN_PRESENT, .returned = SCAN_PRESENT };
	int found = ioctl(fd, SCAN, &request);

	return found < 0 ? range.start : found ? first.start : range.end;
}

struct error *pagemap_for_each_present(int fd, struct range range,
				       void (*visit)(void *context, remote_addr address,
						     uint64_t entry),
				       void *context)
{
	uint64_t entries[4096];

	while ((range.start = skip_absent(fd, range)) < range.end) {
		size_t count = MIN(ARRAY_SIZE(entries), (range.end - range.start) / page_bytes());

		TRY(signals_check());
		TRY(pagemap_read(fd, range.start, entries, count));
		for (size_t i = 0; i < count; i++, range.start += page_bytes()) {
			if (entries[i] & PAGEMAP_PRESENT)
				visit(context, range.start, entries[i]);
		}
	}
	return NULL;
}
