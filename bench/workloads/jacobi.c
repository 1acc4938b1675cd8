/* One step of a five-point stencil, tile by tile. A tile's input has a halo of one cell. */
#include "phased.h"

#define SIZE 2050UL
#define TILE_ROWS 32UL
#define TILE_COLUMNS 512UL
#define ROW_BYTES (SIZE * sizeof(double))

static double *in, *out;

static void relax_tile(size_t top, size_t left)
{
	for (size_t row = top; row < top + TILE_ROWS; row++) {
		const double *from = in + row * SIZE + left;
		double *to = out + row * SIZE + left;

		for (const double *end = from + TILE_COLUMNS; from < end; from++)
			*to++ = (from[-1] + from[1] + *(from - SIZE) + from[SIZE]) / 4;
	}
}

MEASURED static void jacobi(struct bbprof_prem *prem)
{
	for (size_t top = 1; top < SIZE - 1; top += TILE_ROWS) {
		for (size_t left = 1; left < SIZE - 1; left += TILE_COLUMNS) {
			bbprof_prem_fetch_rows(prem, in + (top - 1) * SIZE + left - 1,
					       (TILE_COLUMNS + 2) * sizeof(*in), TILE_ROWS + 2,
					       ROW_BYTES);
			bbprof_prem_fetch_rows(prem, out + top * SIZE + left,
					       TILE_COLUMNS * sizeof(*out), TILE_ROWS, ROW_BYTES);
			bbprof_prem_compute(prem);
			relax_tile(top, left);
		}
	}
}

static bool is_right(void)
{
	for (size_t at = SIZE; at < SIZE * (SIZE - 1); at++) {
		bool rim = at % SIZE == 0 || at % SIZE == SIZE - 1;

		if (4 * out[at] !=
		    (rim ? 0 : in[at - SIZE] + in[at - 1] + in[at + 1] + in[at + SIZE]))
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	in = make_numbers(SIZE * SIZE, 1);
	out = allocate(SIZE * SIZE, sizeof(*out));
	return run_phased(argc, argv, jacobi, is_right);
}
