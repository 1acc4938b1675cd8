/*
 * graphsearch [VERTICES]
 *
 * Dijkstra's shortest paths, with a binary heap, over a graph in CSR form. Most edges lead
 * to a near neighbor, and a few lead anywhere.
 */
#include "workload.h"

#define DEGREE 6
#define UNREACHED UINT32_MAX

struct edge {
	uint32_t to;
	uint32_t length;
};

/* A heap item is distance << 32 | vertex, so that items compare as numbers. */
struct queue {
	uint64_t *items;
	size_t count;
};

static void push(struct queue *queue, uint64_t item)
{
	size_t at = queue->count++;

	for (; at && queue->items[(at - 1) / 2] > item; at = (at - 1) / 2)
		queue->items[at] = queue->items[(at - 1) / 2];
	queue->items[at] = item;
}

static uint64_t pop(struct queue *queue)
{
	uint64_t *items = queue->items, least = items[0], last = items[--queue->count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
		child += child + 1 < queue->count && items[child + 1] < items[child];
		if (last <= items[child])
			break;
		items[at] = items[child];
	}
	items[at] = last;
	return least;
}

MEASURED static void graphsearch(const uint32_t *first_edge, const struct edge *edges,
				 uint32_t *distance, struct queue *queue)
{
	distance[0] = 0;
	push(queue, 0);
	while (queue->count) {
		uint64_t item = pop(queue);
		uint32_t vertex = (uint32_t)item, so_far = item >> 32;

		if (so_far > distance[vertex])
			continue;
		for (uint32_t i = first_edge[vertex]; i < first_edge[vertex + 1]; i++) {
			uint32_t through = so_far + edges[i].length;

			if (through < distance[edges[i].to]) {
				distance[edges[i].to] = through;
				push(queue, (uint64_t)through << 32 | edges[i].to);
			}
		}
	}
}

int main(int argc, char **argv)
{
	size_t vertices = argument(argc, argv, 1, 12000, 1 << 26), count = 0, reached = 0;
	uint32_t *first_edge = allocate(vertices + 1, sizeof(*first_edge));
	struct edge *edges = allocate(vertices * 2 * DEGREE, sizeof(*edges));
	uint32_t *distance = allocate(vertices, sizeof(*distance));
	struct queue queue = { allocate(vertices * 2 * DEGREE + 1, sizeof(uint64_t)), 0 };
	uint64_t seed = 1;

	for (size_t vertex = 0; vertex < vertices; vertex++) {
		size_t degree = DEGREE / 2 + next_random(&seed) % (DEGREE + 1);

		for (size_t i = 0; i < degree; i++) {
			size_t reach = next_random(&seed) % 8 ? 64 : vertices;
			size_t to = (vertex + 1 + (i ? next_random(&seed) % reach : 0)) % vertices;

			edges[count++] = (struct edge){ to, 1 + next_random(&seed) % 100 };
		}
		first_edge[vertex + 1] = count;
		distance[vertex] = UNREACHED;
	}

	graphsearch(first_edge, edges, distance, &queue);

	for (size_t vertex = 0; vertex < vertices; vertex++)
		reached += distance[vertex] != UNREACHED;
	printf("%zu vertices reached, the last at distance %u\n", reached, distance[vertices - 1]);
	free(queue.items);
	free(distance);
	free(edges);
	free(first_edge);
	return reached != vertices;
}
