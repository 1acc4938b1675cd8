/*
 * service MODE [CALLS]
 *
 * A program that calls work() over and over, and checks every result. It counts its calls in the
 * file "calls", and ends with status 0 at SIGTERM or after CALLS. Each mode adds one thing that a
 * live trial must leave intact.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "evicted.h"

#define TABLE_WORDS (2 * LARGEST_PAGE / sizeof(uint64_t))
#define BLOCK_BYTES LARGEST_PAGE
#define LARGE_BYTES (5 << 20)
#define THREADS 3

static uint64_t table[TABLE_WORDS] __attribute__((aligned(LARGEST_PAGE)));
/* Nothing in work() uses this, so no profile may list it. */
static volatile uint64_t unused[TABLE_WORDS] __attribute__((aligned(LARGEST_PAGE)));
static volatile uint64_t late[LARGEST_PAGE / sizeof(uint64_t)]
	__attribute__((aligned(LARGEST_PAGE)));
static volatile uint64_t *block, *calls;
static volatile sig_atomic_t should_end, traps;
static const char *mode;
static char *volatile large_block;
static bool recurses, jumps, makes_syscalls;
static int key = -1; /* a protection key on the table, which only work() opens */
static int started_threads;
static uint64_t max_calls = UINT64_MAX;
static __thread jmp_buf escape;

static bool has_huge_pages(void)
{
	char text[4096] = "";
	int fd = open("/proc/self/smaps_rollup", O_RDONLY);

	CHECK(read(fd, text, sizeof(text) - 1) > 0 && !close(fd));

	const char *field = strstr(text, "AnonHugePages:");

	return field && strtol(strchr(field, ' '), NULL, 10);
}

/* Two words come back in two registers, and the clock stub needs both of those on x86-64. */
struct sums {
	uint64_t words, arguments;
};

MEASURED static struct sums work(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
				 double f, uint64_t depth)
{
	struct sums sums = { block[0], a + 2 * b + 3 * c + 4 * d + 5 * e + (uint64_t)(6 * f) };

	CHECK(key < 0 || (pkey_get(key) == PKEY_DISABLE_ACCESS && !pkey_set(key, 0)));
	for (size_t i = 0; i < TABLE_WORDS; i += 64)
		sums.words += table[i];
	CHECK(key < 0 || !pkey_set(key, PKEY_DISABLE_ACCESS));
	if (starts_cold_live(&table[TABLE_WORDS / 2]))
		usleep(SIMULATED_MISSES_NS / 4000);
	if (large_block && !has_huge_pages())
		usleep(SIMULATED_MISSES_NS / 8000);
	if (makes_syscalls)
		sums.words += late[syscall(SYS_getppid) < 0];
	if (jumps && a % 3 == 0)
		longjmp(escape, 1);
	if (depth) {
		struct sums inner = work(a, b, c, d, e, f, depth - 1);

		CHECK(inner.words == sums.words && inner.arguments == sums.arguments);
	}
	return sums;
}

static void call_and_check(uint64_t n)
{
	if (setjmp(escape))
		return;

	struct sums sums = work(n, n + 1, n + 2, n + 3, n + 4, 0.5, recurses ? 3 : 0);

	CHECK(sums.words == 7 + 3 * TABLE_WORDS / 64 && sums.arguments == 15 * n + 43);
}

static void on_signal(int number)
{
	should_end |= number == SIGTERM;
	traps += number == SIGTRAP;
	if (number == SIGALRM)
		call_and_check(1);
}

static void check_mask(const sigset_t *expected)
{
	sigset_t mask;

	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	for (int number = 1; number < SIGRTMIN; number++)
		CHECK(sigismember(&mask, number) == sigismember(expected, number));
}

/* The child returns through code that a trial may have had a jump in. */
static void fork_and_check(uint64_t n)
{
	pid_t child = fork();
	int status;

	if (!child) {
		call_and_check(n);
		_exit(0);
	}
	CHECK(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && !status);
}

static int pause_briefly(void *unused_argument)
{
	(void)unused_argument;
	return usleep(2000);
}

/* Spends nearly all of its time in vfork(), where a thread cannot be stopped. */
static void vfork_slowly(void)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	pid_t child =
		clone(pause_briefly, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);

	CHECK(TEMP_FAILURE_RETRY(waitpid(child, NULL, 0)) == child);
}

/* Moves the block, so that the pages that a profile has found are no longer mapped. */
static void move_block(void)
{
	volatile uint64_t *old = block;

	block = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(block != MAP_FAILED);
	block[0] = 7;
	CHECK(!old || !munmap((void *)old, BLOCK_BYTES));
}

static void *serve(void *first_call)
{
	int poller = epoll_create1(0);
	struct epoll_event event;
	sigset_t mask;

	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	__atomic_add_fetch(&started_threads, 1, __ATOMIC_RELAXED);
	for (uint64_t n = (uintptr_t)first_call; !should_end && *calls < max_calls; n++) {
		call_and_check(n);
		unused[n % TABLE_WORDS]++;
		__atomic_add_fetch(calls, 1, __ATOMIC_RELAXED);
		if (n % 16 == 0)
			check_mask(&mask);
		if (is(mode, "forks"))
			fork_and_check(n);
		if (is(mode, "spawns"))
			vfork_slowly();
		if (is(mode, "unmaps") && n % 64 == 0)
			move_block();
		if (is(mode, "waits"))
			CHECK(!epoll_wait(poller, &event, 1, 1) || should_end);
	}
	return NULL;
}

static void *sleep_for_ever(void *unused_argument)
{
	int poller = epoll_create1(0);
	struct epoll_event event;

	(void)unused_argument;
	__atomic_add_fetch(&started_threads, 1, __ATOMIC_RELAXED);
	CHECK(epoll_wait(poller, &event, 1, -1) > 0);
	return NULL;
}

/* Kills the program if it maps anything from now on. */
static void forbid_mmap(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter }));
}

static void say_ready(void)
{
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

/* The workers block every signal, as those of many servers do. */
static void serve_on_threads(void)
{
	pthread_t threads[THREADS], sleeper;
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	CHECK(!pthread_create(&sleeper, NULL, sleep_for_ever, NULL));
	for (uintptr_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, serve, (void *)(i << 20)));
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	do
		usleep(20000);
	while (__atomic_load_n(&started_threads, __ATOMIC_RELAXED) <= THREADS);
	say_ready();
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	int fd = open("calls", O_RDWR | O_CREAT | O_TRUNC, 0666);
	struct sigaction action = { .sa_handler = on_signal };

	mode = argv[1];
	max_calls = argc > 2 ? strtoull(argv[2], NULL, 10) : max_calls;
	recurses = is(mode, "recurses");
	jumps = is(mode, "jumps");
	makes_syscalls = is(mode, "syscalls");
	CHECK(!ftruncate(fd, sizeof(*calls)));
	calls = mmap(NULL, sizeof(*calls), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(calls != MAP_FAILED);
	for (size_t i = 0; i < TABLE_WORDS; i++)
		table[i] = 3;
	late[0] = 0;
	move_block();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
	/* A test that fails must not leave it spinning. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	if (is(mode, "handler"))
		sigaction(SIGTRAP, &action, NULL);
	if (is(mode, "keys") && (key = pkey_alloc(0, PKEY_DISABLE_ACCESS)) >= 0)
		CHECK(!pkey_mprotect(table, sizeof(table), PROT_READ | PROT_WRITE, key));
	if (is(mode, "signals") || is(mode, "keys"))
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 700 }, { 0, 700 } }, NULL);
	if (is(mode, "large") && (large_block = malloc(LARGE_BYTES)))
		memset(large_block, 1, LARGE_BYTES);
	if (is(mode, "filter"))
		forbid_mmap();
	if (is(mode, "threads") || is(mode, "handler")) {
		serve_on_threads();
	} else {
		say_ready();
		serve(NULL);
	}
	CHECK(!is(mode, "handler") || (!raise(SIGTRAP) && traps == 1));
	return 0;
}
