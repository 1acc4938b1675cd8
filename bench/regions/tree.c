/* Searches in an unbalanced binary tree, whose nodes come from malloc(). */
#include "rounds.h"

#define NODES 300000

struct node {
	struct node *child[2];
	uint64_t key, visits;
};

static struct node *root;

static struct node **find(uint64_t key)
{
	struct node **link = &root;

	while (*link && (*link)->key != key)
		link = &(*link)->child[key > (*link)->key];
	return link;
}

static uint64_t visit(void)
{
	uint64_t visits = 0;

	for (int i = 0; i < 4000; i++) {
		struct node *node = *find(random_next() % (2 * NODES));

		visits += node ? ++node->visits : 0;
	}
	return visits;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < NODES; i++) {
		uint64_t key = random_next() % (2 * NODES);
		struct node **link = find(key);

		if (!*link)
			*link = calloc(1, sizeof(**link));
		(*link)->key = key;
	}
	RUN_ROUNDS(argc, argv, visit());
	return 0;
}
