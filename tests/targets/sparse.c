/* Has more present pages than one call can sort out. work() reads every 1000th, and recurses deep.
 */
#include <sys/mman.h>

#include "target.h"

#define BYTES (160L << 20)

MEASURED static long descend(int depth)
{
	volatile char frame[1024] = { 1 };

	return depth ? descend(depth - 1) + frame[0] : 0;
}

MEASURED static long work(const volatile char *bytes, long step)
{
	long sum = descend(512);

	for (long at = 0; at < BYTES; at += step)
		sum += bytes[at];
	return sum;
}

int main(void)
{
	char *bytes = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	CHECK(bytes != MAP_FAILED && work(bytes, 1000L * getpagesize()) == 512);
	return 0;
}
