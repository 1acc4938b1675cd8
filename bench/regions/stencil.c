/* Jacobi iteration with a five-point stencil on a square grid. */
#include "rounds.h"

#define SIDE 1500UL

static double *now, *next;

static uint64_t sweep(void)
{
	double *to = next, *from = now;

	for (size_t y = 1; y < SIDE - 1; y++) {
		for (size_t at = y * SIDE + 1; at < (y + 1) * SIDE - 1; at++)
			to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - SIDE] +
					from[at + SIDE]);
	}
	now = to;
	next = from;
	return (uint64_t)to[SIDE * SIDE / 2 + SIDE / 2];
}

int main(int argc, char **argv)
{
	now = malloc(SIDE * SIDE * sizeof(*now));
	next = malloc(SIDE * SIDE * sizeof(*next));
	for (size_t i = 0; i < SIDE * SIDE; i++)
		now[i] = next[i] = random_next() % 1000;
	RUN_ROUNDS(argc, argv, sweep());
	return 0;
}
