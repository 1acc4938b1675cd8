/* Batches of look-ups in a table with open addressing. A round takes only some microseconds. */
#include "rounds.h"

#define SLOTS (1UL << 20)
#define BATCH 256

struct slot {
	uint64_t key, hits;
};

static struct slot *slots;

static struct slot *find(uint64_t key)
{
	size_t at = key * 0x9e3779b97f4a7c15ULL >> 44;

	while (slots[at].key && slots[at].key != key)
		at = (at + 1) % SLOTS;
	return &slots[at];
}

static uint64_t look_up(void)
{
	uint64_t found = 0;

	for (int i = 0; i < BATCH; i++) {
		struct slot *slot = find(1 + random_next() % (2 * SLOTS));

		if (slot->key)
			found += ++slot->hits;
	}
	return found;
}

int main(int argc, char **argv)
{
	slots = calloc(SLOTS, sizeof(*slots));
	for (size_t i = 0; i < SLOTS * 3 / 4; i++) {
		uint64_t key = 1 + random_next() % (2 * SLOTS);

		find(key)->key = key;
	}
	RUN_ROUNDS(argc, argv, look_up());
	return 0;
}
