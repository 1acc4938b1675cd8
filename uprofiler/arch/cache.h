/* Whether flushing a line does anything on this machine. */
#pragma once

#include <stdbool.h>

/* How many times longer loads take after their lines are flushed. Near 1 without caches. */
double cache_flush_penalty(void);
/* Below this penalty, eviction measures nothing. */
#define CACHE_MIN_PENALTY 2.0

/* An emulator models no caches, so its times say nothing. */
bool cache_is_emulated(void);
