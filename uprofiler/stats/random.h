/* Seeded random numbers (SplitMix64), so that an order of trials can be repeated. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct random {
	uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
	uint64_t mixed = random->state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

static inline uint64_t random_below(struct random *random, uint64_t limit)
{
	return (uint64_t)((unsigned __int128)random_next(random) * limit >> 64);
}

/* Shuffles @items in place (Fisher-Yates). */
static inline void random_shuffle(struct random *random, uint32_t *items, size_t count)
{
	for (; count > 1; count--) {
		size_t other = random_below(random, count);
		uint32_t item = items[other];

		items[other] = items[count - 1];
		items[count - 1] = item;
	}
}
