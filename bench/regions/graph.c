/* A breadth-first search of a random graph in compressed sparse row (CSR) form. */
#include "rounds.h"

#define VERTICES 131072

static uint32_t *first_edge, *edges, *queue;
static int32_t *depth;

static uint64_t search(void)
{
	size_t head = 0, tail = 1;

	for (size_t i = 0; i < VERTICES; i++)
		depth[i] = -1;
	queue[0] = depth[0] = 0;
	while (head < tail) {
		uint32_t from = queue[head++];

		for (uint32_t edge = first_edge[from]; edge < first_edge[from + 1]; edge++) {
			if (depth[edges[edge]] >= 0)
				continue;
			depth[edges[edge]] = depth[from] + 1;
			queue[tail++] = edges[edge];
		}
	}
	return tail;
}

int main(int argc, char **argv)
{
	first_edge = calloc(VERTICES + 1, sizeof(*first_edge));
	edges = calloc(16UL * VERTICES, sizeof(*edges));
	queue = calloc(VERTICES, sizeof(*queue));
	depth = calloc(VERTICES, sizeof(*depth));
	for (size_t i = 0; i < VERTICES; i++)
		first_edge[i + 1] = first_edge[i] + 1 + random_next() % 15;
	for (size_t i = 0; i < first_edge[VERTICES]; i++)
		edges[i] = random_next() % VERTICES;
	RUN_ROUNDS(argc, argv, search());
	return 0;
}
