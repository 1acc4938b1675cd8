/* Callees in another file, which is also built as a library and without the pass. */
#include "expect.h"

long other_sum(const long *words, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += words[i];
	return sum;
}

void other_fill(long *words, long count)
{
	for (long i = 0; i < count; i++)
		words[i] = i;
}
