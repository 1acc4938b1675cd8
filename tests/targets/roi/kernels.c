/* Code whose traffic is known, on any architecture and at any level of optimization. */
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>

#include "expect.h"

#define SIDE 24L

struct node {
	struct node *next;
	long value;
};

static long table[1000];
static jmp_buf jump;

APART static void triad(double *restrict a, const double *b, const double *c, long count)
{
	for (long i = 0; i < count; i++)
		a[i] = b[i] + 3 * c[i];
}

APART static void transpose(int *restrict to, const int *from)
{
	for (long i = 0; i < SIDE; i++) {
		for (long j = 0; j < SIDE; j++)
			to[i * SIDE + j] = from[j * SIDE + i] + 1;
	}
}

APART static long triangle(const long *words, long side)
{
	long sum = 0;

	for (long i = 0; i < side; i++) {
		for (long j = 0; j <= i; j++)
			sum += words[i * side + j];
	}
	return sum;
}

APART static void some(long *restrict to, const long *flags, long count)
{
	for (long i = 0; i < count; i++) {
		if (flags[i] % 3 == 0)
			to[i] = i;
	}
}

APART static long gather(const long *words, const long *order, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += words[order[i]];
	return sum;
}

APART static long search(const long *words, long count, long wanted)
{
	for (long i = 0; i < count; i++) {
		if (words[i] == wanted)
			return i;
	}
	return -1;
}

APART static long walk(const struct node *node)
{
	long sum = 0;

	for (; node; node = node->next)
		sum += node->value;
	return sum;
}

static void loops(long n)
{
	long *a = new_words(n), *b = new_words(n), *c = new_words(n), side = hidden(100);
	struct node *nodes = (struct node *)new_words(2 * n);

	other_fill(c, n);
	for (long i = 1; i < n; i++)
		nodes[i - 1] = (struct node){ &nodes[i], 1 };
	REGION("triad", 16 * n, 8 * n, triad((double *)a, (double *)b, (double *)b + hidden(0), n));
	expect("triad", "float_ops", 2 * n);
	REGION("transpose", 4 * SIDE * SIDE, 4 * SIDE * SIDE, transpose((int *)a, (int *)b));
	REGION("triangle", 8 * 5050, 0, hidden(triangle(c, side)));
	REGION("some", 8 * n, 8 * ((n + 2) / 3), some(a, c, n));
	REGION("gather", 16 * n, 0, CHECK(gather(c, c, n) == n * (n - 1) / 2));
	REGION("search", 8 * 778, 0, CHECK(search(c, n, hidden(777)) == 777));
	REGION("walk", 16 * n, 0, CHECK(walk(nodes) == n - 1));
	REGION("inline", 8 * n, 8 * n, for (long i = 0; i < n; i++) c[i] += 2);
	CHECK(c[n - 1] == n + 1);
	REGION("atomic", 8, 8, atomic_fetch_add((_Atomic long *)a, 1));
}

static void places(long n)
{
	long local[500], *heap = new_words(n), *each[] = { local, table, heap };

	for (long i = 0; i < hidden(3); i++) {
		long *words = escaped(each[i % 3]);

		BBPROF_ROI_BEGIN("places");
		other_fill(words, 100 * (i + 1));
		hidden(other_sum(words, 10 * (i + 1)));
		BBPROF_ROI_END("places");
	}
	expect("places", "calls", 3);
	expect_bytes("places", 8 * 50, 8 * 500);
	expect("places", "stack_bytes_written", 800);
	expect("places", "static_bytes_written", 1600);
	expect("places", "heap_bytes_written", 2400);
	expect("places", "static_bytes_read", 160);
	REGION("global", 0, 8000, for (long i = 0; i < 1000; i++) table[i] = i + n);
	expect("global", "static_bytes_written", 8000);
}

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.strcpy,clang-analyzer-unix.Malloc) */
static void strings(long n)
{
	char *a = (char *)new_words(n), *b = (char *)new_words(n), *word = escaped(b + 4000);

	REGION("memset", 0, 8 * n, memset(a, 'x', 8 * n));
	REGION("memcpy", 8 * n, 8 * n, memcpy(b, a, 8 * n));
	REGION("memmove", 5 * n, 5 * n, memmove(b + 1, b, 5 * n));
	REGION("small", 40, 40, memcpy(b, a, 40));
	b[70] = 'y';
	a[99] = b[99] = '\0';
	memcpy(word, "xy", 3);
	REGION("memcmp", 2 * 71, 0, CHECK(memcmp(a, b, n) < 0));
	REGION("strcmp", 2 * 71, 0, CHECK(strcmp(a, b) < 0));
	REGION("strncmp", 2 * 50, 0, CHECK(strncmp(a, b, hidden(50)) == 0));
	REGION("strlen", 100, 0, CHECK(strlen(a) == (size_t)hidden(99)));
	REGION("strnlen", 60, 0, CHECK(strnlen(a, hidden(60)) == 60));
	REGION("strchr", 71, 0, CHECK(strchr(b, 'y') == b + 70));
	REGION("strstr", 71 + 3, 0, CHECK(strstr(b, word) == b + 69));
	REGION("memchr", n, 0, CHECK(!memchr(a, 'z', n)));
	REGION("strcpy", 100, 100, strcpy(b, a));
	REGION("strcat", 200, 100, strcat(b, a));
	REGION("strncpy", 100, 300, strncpy(b, a, hidden(300)));
	REGION("strdup", 100, 100, escaped(strdup(a)));
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.strcpy,clang-analyzer-unix.Malloc) */

APART static long descend(const long *words, long depth)
{
	BBPROF_ROI_BEGIN("recursive");

	long sum = words[depth] + (depth ? descend(words, depth - 1) : 0);

	BBPROF_ROI_END("recursive");
	return sum;
}

APART static void fill_and_jump(long *words)
{
	BBPROF_ROI_BEGIN("jumped");
	other_fill(words, 10);
	if (hidden(1))
		longjmp(jump, 1);
	other_fill(words, 20);
	BBPROF_ROI_END("jumped");
}

static void calls(long n)
{
	long *words = new_words(n);
	long (*sum)(const long *, long) = (long (*)(const long *, long))escaped(other_sum);

	REGION("direct", 8 * n, 0, hidden(other_sum(words, n)));
	REGION("indirect", 8 * n, 0, hidden(sum(words, n)));
	expect("indirect", "unseen_calls", 0);
	REGION("unseen", 0, 0, for (long i = 0; i < 5; i++) escaped(getenv("HOME")), hidden(0));
	expect("unseen", "unseen_calls", 5);

	BBPROF_ROI_BEGIN("outer");
	other_fill(words, 1);
	BBPROF_ROI_BEGIN("inner");
	other_fill(words, 10);
	BBPROF_ROI_END("inner");
	BBPROF_ROI_BEGIN("crossing");
	other_fill(words, 100);
	BBPROF_ROI_END("outer");
	other_fill(words, 1000);
	BBPROF_ROI_END("crossing");
	other_fill(words, n);
	expect_bytes("outer", 0, 8 * 111);
	expect_bytes("inner", 0, 8 * 10);
	expect_bytes("crossing", 0, 8 * 1100);

	CHECK(descend(words, hidden(999)) == 499500);
	expect_bytes("recursive", 8000, 0);
	expect("recursive", "calls", 1000);

	if (!setjmp(jump))
		fill_and_jump(words);
	REGION("landed", 0, 8 * 30, other_fill(words, 30));
	expect_bytes("jumped", 0, 80);
}

int main(void)
{
	long n = hidden(100003);

	loops(n);
	places(n);
	strings(n);
	calls(n);
	return 0;
}
