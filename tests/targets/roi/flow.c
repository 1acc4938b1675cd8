/* Control flow that copying a function or adding a counter could break. */
#include "expect.h"

APART static void interpret(volatile long *words, long count)
{
	static void *const labels[] = { &&even, &&odd, &&done };

	goto *labels[hidden(0)];
even:
	words[--count] = 2;
	goto *labels[count ? 1 : 2];
odd:
	words[--count] = 1;
	goto *labels[count ? 0 : 2];
done:
	return;
}

/* Its labels are kept from call to call, as in threaded code. */
APART static void interpret_kept(volatile long *words)
{
	static void *volatile next;

	next = next ?: hidden(1) ? &&once : &&done;
	goto *next;
once:
	words[0] = 1;
done:
	return;
}

APART static void interpret_marked(volatile long *words)
{
	static void *const labels[] = { &&more, &&done };

	words[0] = 1;
	BBPROF_ROI_BEGIN("marked");
more:
	goto *labels[++words[1] == hidden(10)];
done:
	BBPROF_ROI_END("marked");
	words[0] = 2;
}

static long pong(volatile long *words, long count);

/* Without tail calls, these would overflow the stack. */
APART static long ping(volatile long *words, long count)
{
	return count ? pong(words, count - 1) : 0;
}

APART static long pong(volatile long *words, long count)
{
	*words = count;
	return ping(words, count);
}

APART static void labelled(void)
{
	__asm__ volatile("only_once:");
}

static long comparisons;

static int compare(const void *a, const void *b)
{
	comparisons++;
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	long *words = new_words(1000);

	BBPROF_ROI_BEGIN("interpreter");
	interpret(words + 100, 100);
	BBPROF_ROI_END("interpreter");
	expect("interpreter", "heap_bytes_written", 800);
	interpret_kept(words);
	REGION("kept", 0, 0, interpret_kept(words), labelled());
	expect("kept", "unseen_calls", 2);
	interpret(words + 100, 100);
	interpret_marked(words);
	expect("marked", "heap_bytes_written", 80);
	REGION("tail", 0, 8 * 5000000L, hidden(ping(words, hidden(5000000))));
	BBPROF_ROI_BEGIN("sorted");
	qsort(words, 200, sizeof(int), compare);
	BBPROF_ROI_END("sorted");
	expect_bytes("sorted", 16 * comparisons, 8 * comparisons);
	return 0;
}
