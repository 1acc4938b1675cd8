/*
 * work() has two stages, and each chases through a page of its own, ten times as often in "second".
 * It never calls idle().
 */
#include "evicted.h"

#define LINES 64

struct line {
	const struct line *volatile next;
	char rest[LINE_BYTES - sizeof(void *)];
};

__attribute__((aligned(LARGEST_PAGE))) struct line left[LARGEST_PAGE / LINE_BYTES],
	right[LARGEST_PAGE / LINE_BYTES];

static inline void chase(const struct line *line, long steps)
{
	wait_if_evicted(line);
	while (steps--)
		line = line->next;
}

MEASURED static void first(int depth)
{
	chase(left, 30000);
	if (depth)
		first(depth - 1);
	asm volatile("");
}

MEASURED static void second(void)
{
	chase(right, 900000);
}

MEASURED static void idle(void)
{
	spin(1);
}

MEASURED static void work(void)
{
	first(2);
	spin(1000);
	second();
}

int main(int argc, char **argv)
{
	for (int i = 0; i < LINES; i++) {
		left[i].next = &left[(i * 5 + 1) % LINES];
		right[i].next = &right[(i * 5 + 1) % LINES];
	}
	for (int call = 0; call < 3; call++)
		work();
	if (is(argv[argc - 1], "idle"))
		idle();
	return 0;
}
