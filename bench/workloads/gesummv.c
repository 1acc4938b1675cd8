/* Computes y = 3 A x + 2 B x, one tile of rows at a time. */
#include "phased.h"

#define SIZE 2048UL
#define TILE_ROWS 8UL

static double *a, *b, *x, y[SIZE];

static void multiply_row(size_t row)
{
	double sums[4] = { 0 };

	for (size_t i = 0; i < SIZE; i += 4) {
		for (size_t lane = 0; lane < 4; lane++)
			sums[lane] +=
				(3 * a[row * SIZE + i + lane] + 2 * b[row * SIZE + i + lane]) *
				x[i + lane];
	}
	y[row] = sums[0] + sums[1] + sums[2] + sums[3];
}

MEASURED static void gesummv(struct bbprof_prem *prem)
{
	for (size_t top = 0; top < SIZE; top += TILE_ROWS) {
		bbprof_prem_fetch(prem, a + top * SIZE, TILE_ROWS * SIZE * sizeof(*a));
		bbprof_prem_fetch(prem, b + top * SIZE, TILE_ROWS * SIZE * sizeof(*b));
		bbprof_prem_fetch(prem, x, SIZE * sizeof(*x));
		bbprof_prem_compute(prem);
		for (size_t row = top; row < top + TILE_ROWS; row++)
			multiply_row(row);
	}
}

static bool is_right(void)
{
	for (size_t row = 0; row < SIZE; row++) {
		double first = 0, second = 0;

		for (size_t i = 0; i < SIZE; i++) {
			first += a[row * SIZE + i] * x[i];
			second += b[row * SIZE + i] * x[i];
		}
		if (y[row] != 3 * first + 2 * second)
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	a = make_numbers(SIZE * SIZE, 1);
	b = make_numbers(SIZE * SIZE, 2);
	x = make_numbers(SIZE, 3);
	return run_phased(argc, argv, gesummv, is_right);
}
