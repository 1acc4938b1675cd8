/*
 * Six functions that can evict each of their own objects, and time what that costs.
 *
 *   self_timed control|join|spmv|filter|search|matmul [time|IDLE_PAGES]
 *
 * Without "time" it calls work() once. With it, it prints the call's warm time, and then for each
 * object the line that allocates it, the nanoseconds that its eviction adds, and its name. With a
 * number, work() also reads one word in each of that many further pages.
 */
#include <time.h>

#include "workload.h"

#define MAX_OBJECTS 4
#define PAIRS 301

static struct object {
	void *start;
	size_t bytes;
	const char *name;
	int line;
} objects[MAX_OBJECTS];
static size_t object_count, idle_pages;
static uint64_t seed = 1;
static volatile uint64_t sink;
static uint32_t *a, *b, *c, *d, *idle;
static uint64_t (*kernel)(void);

/* Returns @count random numbers below @limit. */
__attribute__((noinline)) static uint32_t *make(size_t count, uint32_t limit, const char *name,
						int line)
{
	uint32_t *numbers = allocate(count, sizeof(*numbers));

	for (size_t i = 0; i < count; i++)
		numbers[i] = next_random(&seed) % limit;
	objects[object_count++] = (struct object){ numbers, count * sizeof(*numbers), name, line };
	return numbers;
}

#define MAKE(name, count, limit) make(count, limit, name, __LINE__)

/* Links every @stride-th number into one random cycle (Sattolo's algorithm). */
static void link_cycle(uint32_t *numbers, size_t count, size_t stride)
{
	for (size_t i = 0; i < count; i += stride)
		numbers[i] = i;
	for (size_t i = count / stride - 1; i; i--) {
		size_t other = next_random(&seed) % i;
		uint32_t next = numbers[i * stride];

		numbers[i * stride] = numbers[other * stride];
		numbers[other * stride] = next;
	}
}

/* A control step: a chase through a table, a stream, and a look-up table that stays in L1. */
static uint64_t control(void)
{
	uint64_t sum = 0;
	uint32_t at = 0;

	for (int i = 0; i < 20000; i++)
		at = a[at];
	for (int i = 0; i < 65536; i++)
		sum += b[i];
	at %= 1024;
	for (int i = 0; i < 20000; i++)
		at = c[at];
	return sum + at;
}

static uint64_t join(void)
{
	uint64_t sum = 0;

	for (int i = 0; i < 32768; i++) {
		uint32_t row = b[a[i] * 2654435761U >> 17];

		if (row & 1)
			sum += c[row];
	}
	return sum;
}

static uint64_t spmv(void)
{
	for (int row = 0; row < 8192; row++) {
		uint32_t sum = 0;

		for (int i = 8 * row; i < 8 * row + 8; i++)
			sum += a[i] * c[b[i]];
		d[row] = sum;
	}
	return d[0];
}

/* A 3 x 3 box filter with a tone curve, over an image of 512 x 320. */
static uint64_t filter(void)
{
	for (int i = 513; i < 512 * 319 - 1; i++) {
		uint32_t sum = 0;

		for (int row = -512; row <= 512; row += 512)
			sum += a[i + row - 1] + a[i + row] + a[i + row + 1];
		b[i] = c[sum];
	}
	return b[1000];
}

static uint64_t search(void)
{
	uint64_t sum = 0;

	for (int i = 0; i < 2048; i++) {
		uint32_t at = 0;

		for (uint32_t step = 32768; step; step /= 2)
			at += a[at + step] <= b[i] ? step : 0;
		sum += c[at];
	}
	return sum;
}

/* Multiplies 4 rows of a by b, whose columns it walks down. */
static uint64_t matmul(void)
{
	for (int row = 0; row < 4; row++) {
		for (int column = 0; column < 200; column++) {
			uint32_t sum = 0;

			for (int k = 0; k < 400; k++)
				sum += a[row * 400 + k] * b[k * 200 + column];
			c[row * 200 + column] = sum;
		}
	}
	return c[0];
}

__attribute__((noinline)) static void set_up(const char *name)
{
	if (strcmp(name, "control") == 0) {
		a = MAKE("table", 51200, 1);
		b = MAKE("stream", 65536, 100);
		c = MAKE("lut", 1024, 1);
		link_cycle(a, 51200, 16);
		link_cycle(c, 1024, 1);
		kernel = control;
	} else if (strcmp(name, "join") == 0) {
		a = MAKE("keys", 32768, UINT32_MAX);
		b = MAKE("buckets", 32768, 65536);
		c = MAKE("rows", 65536, 100);
		kernel = join;
	} else if (strcmp(name, "spmv") == 0) {
		a = MAKE("values", 65536, 100);
		b = MAKE("columns", 65536, 65536);
		c = MAKE("x", 65536, 100);
		d = MAKE("y", 8192, 1);
		kernel = spmv;
	} else if (strcmp(name, "filter") == 0) {
		a = MAKE("input", 512UL * 320, 1024);
		b = MAKE("output", 512UL * 320, 1);
		c = MAKE("curve", 9UL * 1024, 256);
		kernel = filter;
	} else if (strcmp(name, "search") == 0) {
		a = MAKE("sorted", 65536, 1);
		b = MAKE("queries", 2048, 65536);
		c = MAKE("payload", 65536, 100);
		for (uint32_t i = 0; i < 65536; i++)
			a[i] = i;
		kernel = search;
	} else if (strcmp(name, "matmul") == 0) {
		a = MAKE("left", 2048, 100);
		b = MAKE("right", 400UL * 200, 100);
		c = MAKE("product", 1024, 1);
		kernel = matmul;
	}
}

MEASURED static void work(void)
{
	sink = kernel();
	for (size_t page = 0; page < idle_pages; page++)
		sink += idle[page * 1024];
}

static void evict(const struct object *object)
{
	for (size_t at = 0; at < object->bytes; at += 64) {
#ifdef __x86_64__
		asm volatile("clflush (%0)" : : "r"((char *)object->start + at) : "memory");
#else
		asm volatile("dc civac, %0" : : "r"((char *)object->start + at) : "memory");
#endif
	}
#ifdef __x86_64__
	asm volatile("mfence" : : : "memory");
#else
	asm volatile("dsb sy" : : : "memory");
#endif
}

/* Returns the time of a call that follows a warm one, with @object evicted unless it is NULL. */
static double time_call(const struct object *object)
{
	struct timespec start, end;

	work();
	if (object)
		evict(object);
	clock_gettime(CLOCK_MONOTONIC, &start);
	work();
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

static int by_value(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

static double median(double *values)
{
	qsort(values, PAIRS, sizeof(*values), by_value);
	return values[PAIRS / 2];
}

int main(int argc, char **argv)
{
	static double warm[PAIRS], added[MAX_OBJECTS][PAIRS];

	set_up(argc > 1 ? argv[1] : "control");
	if (!kernel) {
		fputs("usage: self_timed control|join|spmv|filter|search|matmul "
		      "[time|IDLE_PAGES]\n",
		      stderr);
		return 2;
	}
	if (argc < 3 || strcmp(argv[2], "time") != 0) {
		idle_pages = argc > 2 ? argument(argc, argv, 2, 1, 100000) : 0;
		idle = allocate(idle_pages * 1024 + 1, sizeof(*idle));
		memset(idle, 1, idle_pages * 4096);
		work();
		return 0;
	}
	for (int pair = 0; pair < PAIRS; pair++) {
		for (size_t i = 0; i < object_count; i++) {
			warm[pair] = time_call(NULL);
			added[i][pair] = time_call(&objects[i]) - warm[pair];
		}
	}
	printf("%.0f\n", median(warm));
	for (size_t i = 0; i < object_count; i++)
		printf("%d %.0f %s\n", objects[i].line, median(added[i]), objects[i].name);
	return 0;
}
