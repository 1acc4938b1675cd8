/* A sparse matrix times a vector, on two OpenMP threads. */
#include "rounds.h"

#define ROWS 200000

static uint32_t *first, *columns;
static double *values, *x, *y;

static uint64_t multiply(void)
{
#pragma omp parallel for num_threads(2)
	for (int row = 0; row < ROWS; row++) {
		double sum = 0;

		for (uint32_t at = first[row]; at < first[row + 1]; at++)
			sum += values[at] * x[columns[at]];
		y[row] = sum;
	}
	return (uint64_t)y[ROWS / 2];
}

int main(int argc, char **argv)
{
	first = calloc(ROWS + 1, sizeof(*first));
	columns = calloc(24UL * ROWS, sizeof(*columns));
	values = calloc(24UL * ROWS, sizeof(*values));
	x = calloc(ROWS, sizeof(*x));
	y = calloc(ROWS, sizeof(*y));
	for (size_t row = 0; row < ROWS; row++) {
		first[row + 1] = first[row] + 4 + random_next() % 20;
		x[row] = random_next() % 100;
	}
	for (size_t at = 0; at < first[ROWS]; at++) {
		columns[at] = random_next() % ROWS;
		values[at] = random_next() % 10;
	}
	RUN_ROUNDS(argc, argv, multiply());
	return 0;
}
