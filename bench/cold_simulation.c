/* Prints how the cold search does on a simulated machine, for cold.py. */
#include <stdio.h>

#include "tests/unit/cold_simulation.h"

int main(void)
{
	static const int trials[] = { 120, 1000 };

	for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
		printf("%d %f %f\n", trials[i], simulation_coverage(1000, trials[i]),
		       simulation_false_finds(1000, trials[i]));
	return 0;
}
