/*
 * watched [slow|atomic|fork|fork-once|shared]
 *
 * For the emulated machine. work() touches pages of every kind, and has the witness log which are
 * non-cacheable. The last run leaves watched.maps, by which a test finds pages from their names.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../vm/witness.h"
#include "target.h"

__attribute__((aligned(LARGEST_PAGE))) volatile char table[4 * LARGEST_PAGE];

static volatile char *heap, *shared;
static const char *mode;
static int witness;
static uintptr_t entry_sp;
static char answer[2048];

static bool is_uncached(const volatile char *address)
{
	bool has;

	witness_count(answer, (uintptr_t)address, &has);
	return has;
}

/* As a chip would that has no atomics on non-cacheable memory. */
static void abort_access(const volatile char *address)
{
	siginfo_t info = { .si_signo = SIGBUS, .si_code = BUS_OBJERR };

	info.si_addr = (void *)address;
	syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGBUS, &info);
}

MEASURED static void work(const volatile char *hot)
{
	entry_sp = (uintptr_t)__builtin_dwarf_cfa();
#ifdef __x86_64__
	entry_sp -= sizeof(void *);
#endif
	CHECK(*hot + table[0] + heap[0] + (shared ? *shared : 0) == 0);
	witness_ask(witness, WITNESS_OWN_PAGES, answer, sizeof(answer));

	/* Only in the trial that is about the hot page does it differ from both others. */
	bool singled_out =
		is_uncached(hot) != is_uncached(table) && is_uncached(table) == is_uncached(heap);

	if (is(mode, "slow") && singled_out)
		usleep(600000);
	if (is(mode, "atomic") && is_uncached(hot))
		abort_access(hot);
	if (is(mode, "fork") || (is(mode, "fork-once") && is_uncached(hot) &&
				 open("forked", O_CREAT | O_EXCL, 0600) >= 0)) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	uintptr_t first_break = (uintptr_t)sbrk(0);

	mode = argc > 1 ? argv[1] : NULL;
	witness = witness_open();
	heap = allocate(1, getpagesize());
	if (is(mode, "shared"))
		shared = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	work(table + 2L * getpagesize());

	FILE *maps = fopen("/proc/self/maps", "r"), *copy = fopen("watched.maps", "w");

	CHECK(maps && copy);
	fprintf(copy, "%lx-0 entry [stack]\n", entry_sp & -(uintptr_t)getpagesize());
	/* Some kernels give that name to the end of the data as well. */
	fprintf(copy, "%lx-0 break [heap]\n", first_break & -(uintptr_t)getpagesize());
	for (int byte; (byte = getc(maps)) != EOF;)
		putc(byte, copy);
	return fclose(copy);
}
