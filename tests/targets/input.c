/* input before|inside COUNT: reads standard input, which must be COUNT bytes of the alphabet. */
#include "target.h"

static void consume(long expected)
{
	long count = 0;

	for (int byte; (byte = getchar()) != EOF; count++)
		CHECK(byte == 'a' + count % 26);
	CHECK(count == expected);
}

MEASURED static void work(bool reads, long expected)
{
	spin(50000);
	if (reads)
		consume(expected);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);

	long expected = strtol(argv[2], NULL, 10);

	if (is(argv[1], "before"))
		consume(expected);
	work(is(argv[1], "inside"), expected);
	return 0;
}
