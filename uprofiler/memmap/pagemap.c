#include "memmap/pagemap.h"

#include <fcntl.h>
#include <sys/ioctl.h>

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

remote_addr pagemap_skip_absent(int fd, struct range range)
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
