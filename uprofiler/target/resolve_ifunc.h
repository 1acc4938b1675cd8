/* Defines the data that bbprof shares with the payload that calls an IFUNC's resolver. */
#pragma once

#include <stdint.h>

struct resolve_job {
	uint64_t resolver;
	uint64_t capabilities; /* AT_HWCAP, which a resolver on arm64 is given */
	uint64_t function; /* output: the address that the resolver returned */
};
