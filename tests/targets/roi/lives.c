/* Ways for a program to run and to end. The first argument chooses one. */
#include <bbprof/roi_layout.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "expect.h"

#define LARGE_WORDS (1L << 19)

static void crash(long *words)
{
	long page = sysconf(_SC_PAGESIZE), bytes = 8 * LARGE_WORDS;
	char *memory = mmap(NULL, bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	CHECK(!mprotect(memory + bytes, page, PROT_NONE));
	REGION("before", 0, 800, other_fill(words, 100));
	BBPROF_ROI_BEGIN("fatal");
	other_fill((long *)memory, hidden(100 * LARGE_WORDS));
	BBPROF_ROI_END("fatal");
}

static void leave(long *words)
{
	BBPROF_ROI_BEGIN("endless");
	for (long i = 0;; i++) {
		other_fill(words, 10);
		if (i == hidden(9))
			exit(7);
	}
}

static void serve(long *words)
{
	for (long i = 0;; i++) {
		BBPROF_ROI_BEGIN("<b>`x`\033");
		other_fill(words, LARGE_WORDS);
		BBPROF_ROI_END("<b>`x`\033");
		if (!i)
			close(creat("serving", 0644));
		usleep(1000);
	}
}

static void vary(long *words)
{
	for (long i = 0; i < 20000; i++) {
		/* The first is unlike the others, and a fixed period would see only one size. */
		long count = !i ? LARGE_WORDS : i % 100 < 50 ? 200 : 600;

		BBPROF_ROI_BEGIN("varied");
		other_fill(words, count);
		BBPROF_ROI_END("varied");
		BBPROF_ROI_BEGIN("even");
		other_fill(words, 10);
		BBPROF_ROI_END("even");
	}
	expect_bytes("even", 0, 80L * 20000);
	expect("even", "calls", 20000);
}

static void plug(long *words)
{
	for (int round = 0; round < 3; round++) {
		void *library = dlopen("./libother.so", RTLD_NOW);

		CHECK(library);

		void (*fill)(long *, long) = (void (*)(long *, long))dlsym(library, "other_fill");

		BBPROF_ROI_BEGIN("plugged");
		fill(words, 100);
		BBPROF_ROI_END("plugged");
		CHECK(!dlclose(library));
	}
	expect_bytes("plugged", 0, 2400);
}

static struct bbprof_segment *segment;
static long watched_bytes, worst_bytes, looks;

static void attach(void)
{
	int fd = open(getenv(BBPROF_SEGMENT_VARIABLE) ?: "", O_RDWR);

	segment = mmap(NULL, 1 << 24, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(segment != MAP_FAILED && segment->magic == BBPROF_SEGMENT_MAGIC);
}

/* As the manual tells another command to. */
static long running_bytes(void)
{
	long bytes = 0;

	for (uint64_t at = segment->newest; at;) {
		const struct bbprof_sheet *sheet = (const void *)((char *)segment + at);

		bytes += sheet->record.kind == BBPROF_SHEET ? (long)sheet->bytes : 0;
		at = sheet->record.older;
	}
	return bytes;
}

static char *guarded;
static long base_bytes;

static void look(int signal, siginfo_t *info, void *context)
{
	long page = sysconf(_SC_PAGESIZE), done = ((char *)info->si_addr - guarded) / page * page;
	long apart = labs(running_bytes() - base_bytes - done);

	(void)signal, (void)context;
	worst_bytes = apart > worst_bytes ? apart : worst_bytes;
	looks++;
	mprotect(guarded + done, page, PROT_READ | PROT_WRITE);
}

static char *guard(void)
{
	guarded = mmap(NULL, watched_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	base_bytes = running_bytes();
	return guarded;
}

/* Each page's first touch tells how far the program really is. */
static void publish(long *words)
{
	long bytes = watched_bytes = hidden(8 * LARGE_WORDS);

	attach();
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = look, .sa_flags = SA_SIGINFO },
		  NULL);
	words = (long *)guard();
	REGION("loop", 0, bytes, other_fill(words, bytes / 8));
	words = (long *)guard();
	REGION("fill", 0, bytes, memset(words, 1, bytes));
	CHECK(looks == 2 * bytes / sysconf(_SC_PAGESIZE));
	CHECK(worst_bytes > 0 && worst_bytes <= 65536);
}

static void scribble(long *words, long seed)
{
	REGION("before", 0, 800, other_fill(words, 100));
	attach();
	srand48(seed);
	for (int i = 0; i < 40; i++) {
		uint32_t *word =
			(uint32_t *)segment + 1024 + lrand48() % (segment->used_bytes / 4 - 1024);

		while (!*word && word > (uint32_t *)segment + 1024)
			word--;
		*word = i % 2 ? (uint32_t)mrand48() : 4096 + lrand48() % 64 * 128;
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*live)(long *words);
	} lives[] = { { "crash", crash }, { "leave", leave }, { "serve", serve },
		      { "vary", vary },	  { "plug", plug },   { "publish", publish } };

	long *words = new_words(LARGE_WORDS);

	if (argc > 2)
		scribble(words, strtol(argv[2], NULL, 10));
	for (size_t i = 0; argc > 1 && i < sizeof(lives) / sizeof(*lives); i++) {
		if (strcmp(argv[1], lives[i].name) == 0)
			lives[i].live(words);
	}
	return 0;
}
