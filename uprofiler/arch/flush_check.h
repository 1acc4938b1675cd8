/* Detects whether flushing a cache line has any effect on this machine. */
#pragma once

#include <stdbool.h>

/* Returns (load time after a flush) / (load time when cached). It is near 1 without caches. */
double cache_flush_penalty(void);
/* The smallest flush penalty at which evicting pages has a measurable effect. */
#define CACHE_MIN_PENALTY 2.0

/* Returns whether this is an emulator that models no caches, so that its times mean nothing. */
bool cache_is_emulated(void);
