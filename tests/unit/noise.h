/* What a simulated machine adds to its times. */
#pragma once

#include <math.h>

#include "stats/random.h"

static inline double uniform(struct random *random)
{
	return ((double)(random_next(random) >> 11) + 0.5) / (double)(1ULL << 53);
}

static inline double normal(struct random *random)
{
	return sqrt(-2 * log(uniform(random))) * cos(2 * M_PI * uniform(random));
}

/* Near 1: slow drift, noise that only adds time, and rare long delays. */
static inline double noisy_call(struct random *random, double clock)
{
	return 0.975 + 0.1 * pow(sin(clock / 300), 8) - 0.02 * log(uniform(random)) +
	       (uniform(random) < 0.03 ? uniform(random) : 0);
}
