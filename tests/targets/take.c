/* take BYTES: reads exactly that much of its input, and then calls work(). */
#include "target.h"

MEASURED static void work(void)
{
	spin(1000);
}

int main(int argc, char **argv)
{
	char part[4096];

	for (ssize_t left = strtol(argv[argc - 1], NULL, 10), got; left; left -= got) {
		got = read(STDIN_FILENO, part,
			   left < (ssize_t)sizeof(part) ? left : (ssize_t)sizeof(part));
		CHECK(got > 0);
	}
	work();
	return 0;
}
