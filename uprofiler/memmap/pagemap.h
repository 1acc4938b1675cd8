/* Reads /proc/PID/pagemap (see the kernel's Documentation/admin-guide/mm/pagemap.rst). */
#pragma once

#include <sys/types.h>

#include "util/error.h"
#include "util/page.h"

/* The frame number, which reads as zero unless the file was opened with CAP_SYS_ADMIN. */
#define PAGEMAP_FRAME ((1ULL << 55) - 1)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)
#define PAGEMAP_FILE_OR_SHARED (1ULL << 61)
#define PAGEMAP_PRESENT (1ULL << 63)

#define PAGEMAP_HINT "bbprof needs /proc, and a kernel with CONFIG_PROC_PAGE_MONITOR"

FALLIBLE pagemap_open(pid_t tid, int *fd);
FALLIBLE pagemap_read(int fd, remote_addr start, uint64_t *entries, size_t count);
/* Calls @visit with each page of @range that is present, and its entry. */
FALLIBLE pagemap_for_each_present(int fd, struct range range,
				  void (*visit)(void *context, remote_addr address, uint64_t entry),
				  void *context);

/*
 * Whether the page has an anonymous frame that nobody else maps, so that a write will not copy it.
 */
static inline bool pagemap_is_private(uint64_t entry)
{
	return (entry & (PAGEMAP_PRESENT | PAGEMAP_EXCLUSIVE | PAGEMAP_FILE_OR_SHARED)) ==
	       (PAGEMAP_PRESENT | PAGEMAP_EXCLUSIVE);
}
