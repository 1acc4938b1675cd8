#include "stats/ranksum.h"

#include <math.h>

#include "util/alloc.h"

/* From this many inversions on, only the normal approximation is used. */
#define TABLE_SIZE 2048

void ranksum_deinit(struct ranksum *test)
{
	for (size_t i = 0; i < RANKSUM_TABLES; i++)
		free(test->tables[i].orders);
}

size_t ranksum_inversions(const double *controls, size_t count, double value, bool larger)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (larger ? controls[middle] < value : controls[middle] <= value)
			low = middle + 1;
		else
			high = middle;
	}
	return larger ? count - low : low;
}

/*
 * Fills @table with the cumulative number of orderings by inversions. The orderings with u
 * inversions correspond to the partitions of u into at most @samples parts, none larger than the
 * number of controls. Ignoring that last limit can only count too many, which is conservative.
 */
static void count_orders(struct ranksum_table *table, size_t samples)
{
	free(table->orders);
	table->orders = xcalloc(TABLE_SIZE, sizeof(*table->orders));
	table->samples = samples;
	table->orders[0] = 1;
	for (size_t part = 1; part <= samples && part < TABLE_SIZE; part++) {
		for (size_t u = part; u < TABLE_SIZE; u++)
			table->orders[u] += table->orders[u - part];
	}
	for (size_t u = 1; u < TABLE_SIZE; u++)
		table->orders[u] += table->orders[u - 1];
}

double ranksum_p_value(struct ranksum *test, size_t samples, size_t controls, uint64_t inversions)
{
	struct ranksum_table *table = &test->tables[samples % RANKSUM_TABLES];
	double n = (double)samples, m = (double)controls;
	double z = (n * m / 2 - (double)inversions - 0.5) / sqrt(n * m * (n + m + 1) / 12);
	/*
	 * The normal approximation is far too high in the tail, which a few samples must reach to
	 * be significant among many pages. The table gives a tighter bound there.
	 */
	double approximate = erfc(z / M_SQRT2) / 2;

	if (inversions >= TABLE_SIZE)
		return approximate;
	if (!table->orders || table->samples != samples)
		count_orders(table, samples);

	double log_all_orders = lgamma(n + m + 1) - lgamma(n + 1) - lgamma(m + 1);

	return fmin(approximate, exp(log(table->orders[inversions]) - log_all_orders));
}
