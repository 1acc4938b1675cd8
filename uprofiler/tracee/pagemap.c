#include "tracee/pagemap.h"

#include <fcntl.h>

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
