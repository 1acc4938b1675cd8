/*
 * objects [sealed] [syscalls|faults|shared|clock|files]
 *
 * work() uses three arrays from one helper, and a table. In the simulated cache it waits if the
 * second array or the table starts cold. With "syscalls" it mostly sleeps, with "faults" it writes
 * to new memory, and with "shared" it spins on a small array beside a large block that is unused.
 * With "clock" it spins until a deadline on the process's CPU clock, which was set before the call,
 * and with "files" it reads a temporary file and two memfds of one name.
 */
#include <errno.h>
#include <sys/mman.h>

#include "evicted.h"

#define PAGE 65536

static volatile char table[PAGE] __attribute__((aligned(PAGE)));
static volatile char *first, *second, *third, *volatile unused;
static volatile uint32_t *busy;
static const char *mode;
static clock_t deadline;
static volatile char *files[3];

__attribute__((noinline)) static char *make_array(void)
{
	/* A large frame keeps the callers away from the top of the stack. */
	volatile char path[4096];

	path[0] = 1;
	return memset(aligned_alloc(PAGE, PAGE), path[0], PAGE);
}

__attribute__((noinline)) static void make_unused(void)
{
	unused = malloc(3000);
}

__attribute__((noinline)) static void make_busy(void)
{
	busy = calloc(3, sizeof(*busy));
}

static void wait_ns(int64_t ns)
{
	for (int64_t end_ns = now_ns() + ns; now_ns() < end_ns;)
		;
}

MEASURED static void work(void)
{
	CHECK(*first + *second + *third + *table == 4);
	wait_ns(1000000 + (starts_cold(second) ? 16000000 : 0) +
		(starts_cold(table) ? 4000000 : 0));
	if (is(mode, "syscalls"))
		usleep(10000);
	if (is(mode, "faults"))
		memset(mmap(NULL, 1 << 25, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0),
		       1, 1 << 25);
	for (int i = 0; is(mode, "shared") && i < 10000000; i++)
		busy[i % 3]++;
	while (is(mode, "clock") && clock() < deadline)
		;
	for (int i = 0; is(mode, "files") && i < 3; i++)
		CHECK(*files[i] == 'x');
}

int main(int argc, char **argv)
{
	mode = argv[argc - 1];
	make_unused();
	make_busy();
	first = make_array();
	second = make_array();
	third = make_array();
	*table = 1;
	/* This is mseal(), which Linux has since 6.10. */
	if (argc > 2 && is(argv[1], "sealed"))
		CHECK(!syscall(462, table, PAGE, 0) || errno == ENOSYS);
	for (int i = 0; is(mode, "files") && i < 3; i++) {
		char name[] = "data.XXXXXX";
		int fd = i ? memfd_create("same", 0) : mkstemp(name);

		CHECK(write(fd, "x", 1) == 1);
		files[i] = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	}
	while (is(mode, "clock") && clock() < CLOCKS_PER_SEC / 50)
		;
	deadline = clock() + 1;
	work();
	work();
	return 0;
}
