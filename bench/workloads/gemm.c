/* Computes C = A B for a tall A, one tile of rows at a time. B is small, and stays cached. */
#include "phased.h"

#define ROWS 131072UL
#define DEPTH 32UL
#define COLUMNS 8UL
#define TILE_ROWS 512UL

static double *a, *b, *c;

static void multiply_row(size_t row)
{
	double sums[COLUMNS] = { 0 };

	for (size_t i = 0; i < DEPTH; i++) {
		for (size_t column = 0; column < COLUMNS; column++)
			sums[column] += a[row * DEPTH + i] * b[i * COLUMNS + column];
	}
	memcpy(c + row * COLUMNS, sums, sizeof(sums));
}

MEASURED static void gemm(struct bbprof_prem *prem)
{
	for (size_t top = 0; top < ROWS; top += TILE_ROWS) {
		bbprof_prem_fetch(prem, a + top * DEPTH, TILE_ROWS * DEPTH * sizeof(*a));
		bbprof_prem_fetch(prem, b, DEPTH * COLUMNS * sizeof(*b));
		bbprof_prem_fetch(prem, c + top * COLUMNS, TILE_ROWS * COLUMNS * sizeof(*c));
		bbprof_prem_compute(prem);
		for (size_t row = top; row < top + TILE_ROWS; row++)
			multiply_row(row);
	}
}

static bool is_right(void)
{
	for (size_t at = 0; at < ROWS * COLUMNS; at++) {
		double sum = 0;

		for (size_t i = 0; i < DEPTH; i++)
			sum += a[at / COLUMNS * DEPTH + i] * b[i * COLUMNS + at % COLUMNS];
		if (c[at] != sum)
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	a = make_numbers(ROWS * DEPTH, 1);
	b = make_numbers(DEPTH * COLUMNS, 2);
	c = allocate(ROWS * COLUMNS, sizeof(*c));
	return run_phased(argc, argv, gemm, is_right);
}
