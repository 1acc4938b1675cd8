/* Addresses in the target, and the machine's page size. */
#pragma once

#include <stdint.h>
#include <unistd.h>

/* An address in the target. It is never dereferenced in bbprof's own address space. */
typedef uint64_t remote_addr;

struct range {
	remote_addr start, end;
};

static inline uint64_t page_bytes(void)
{
	return getpagesize();
}

static inline remote_addr page_floor(remote_addr address)
{
	return address & ~(page_bytes() - 1);
}

static inline remote_addr page_ceil(remote_addr address)
{
	return page_floor(address + page_bytes() - 1);
}
