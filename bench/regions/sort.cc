/* std::sort of random numbers. */
#include <algorithm>
#include <vector>

#include "rounds.h"

static uint64_t sort_copy(const std::vector<uint32_t> &numbers, std::vector<uint32_t> &sorted)
{
	sorted = numbers;
	std::sort(sorted.begin(), sorted.end());
	return sorted[sorted.size() / 2];
}

int main(int argc, char **argv)
{
	std::vector<uint32_t> numbers(50000), sorted(numbers.size());

	std::generate(numbers.begin(), numbers.end(), random_next);
	RUN_ROUNDS(argc, argv, sort_copy(numbers, sorted));
	return 0;
}
