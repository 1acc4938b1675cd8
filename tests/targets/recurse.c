/*
 * recurse direct|mutual|inspect
 *
 * Only the outermost work() touches "last", after all inner calls have returned. Under "mutual"
 * they return to the same address as it does, and under "inspect" it checks that address.
 */
#include "target.h"

__attribute__((aligned(LARGEST_PAGE))) volatile char last[LARGEST_PAGE];

extern const char etext[];
static const char *mode;

static long relay(int depth, long a, long b, long c, long d, long e, long f, long g, long h);

/* Some of the arguments are on the stack. */
MEASURED static long work(int depth, long a, long b, long c, long d, long e, long f, long g, long h)
{
	const char *caller = __builtin_return_address(0);
	volatile long sum = a + b + c + d + e + f + g + h;

	CHECK(sum == 36);
	CHECK(!is(mode, "inspect") || (uintptr_t)etext - (uintptr_t)caller < 1 << 20);
	spin(2000);
	if (depth < 40)
		sum += (is(mode, "direct") ? work : relay)(depth + 1, a, b, c, d, e, f, g, h);
	if (!depth)
		last[0]++;
	return sum;
}

MEASURED static long relay(int depth, long a, long b, long c, long d, long e, long f, long g,
			   long h)
{
	volatile long sum = work(depth, a, b, c, d, e, f, g, h);

	return sum;
}

int main(int argc, char **argv)
{
	mode = argv[argc - 1];
	for (int call = 0; call < 2; call++)
		CHECK(relay(0, 1, 2, 3, 4, 5, 6, 7, 8) == 41L * 36);
	CHECK(last[0] == 2);
	return 0;
}
