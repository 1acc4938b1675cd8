/* Counts the words of a text in a std::unordered_map of strings. */
#include <string>
#include <string_view>
#include <unordered_map>

#include "rounds.h"

static uint64_t count_words(std::string_view text, std::unordered_map<std::string, long> &counts)
{
	for (size_t start = 0, end; (end = text.find(' ', start)) != text.npos; start = end + 1)
		counts[std::string(text.substr(start, end - start))]++;
	return counts.size();
}

int main(int argc, char **argv)
{
	std::unordered_map<std::string, long> counts;
	std::string text;

	for (int i = 0; i < 50000; i++) {
		for (uint32_t word = 30 + random_next() % (1 + random_next() % 40000); word;
		     word /= 7)
			text += char('a' + word % 7);
		text += ' ';
	}
	count_words(text, counts);
	RUN_ROUNDS(argc, argv, count_words(text, counts));
	return 0;
}
