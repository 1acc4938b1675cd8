/* A call of an IFUNC's resolver, made by a payload inside the target. Shared with that payload. */
#pragma once

#include <stdint.h>

struct resolve_job {
	uint64_t resolver;
	uint64_t capabilities; /* AT_HWCAP, which a resolver on arm64 is given */
	uint64_t function; /* out */
};
