/* calls LENGTH...: one call for each argument. Call N alone touches page N of "marks". */
#include "target.h"

__attribute__((aligned(LARGEST_PAGE))) volatile char marks[16 * LARGEST_PAGE];

MEASURED static void work(volatile char *mark, long length)
{
	(*mark)++;
	spin(length);
}

int main(int argc, char **argv)
{
	for (long call = 1; call < argc; call++)
		work(&marks[call * getpagesize()], strtol(argv[call], NULL, 10));
	for (long call = 1; call < argc; call++)
		CHECK(marks[call * getpagesize()] == 1);
	return 0;
}
