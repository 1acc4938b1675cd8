/* Kills at random moments, and malformed requests. The machine's log is checked afterwards. */
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "pools.h"
#include "stats/random.h"

#define ARENA_PAGES 64

static long setting(const char *name, long otherwise)
{
	const char *value = getenv(name);

	return value ? strtol(value, NULL, 10) : otherwise;
}

static bool holds_pages(int device)
{
	struct kprofiler_info info;

	assert_int_equal(ioctl(device, KPROFILER_IOC_INFO, &info), 0);
	return info.held_pages;
}

/* Under "run" it is the tracer. Otherwise the trial's process is the youngest child.
 * bbprof is stopped, so that it reaps none meanwhile. */
static void kill_a_child(pid_t parent, bool all)
{
	const char *status = read_file(formatted("/proc/%d/status", parent), NULL);
	pid_t child = (pid_t)strtol(file_field(status, "TracerPid") ?: "", NULL, 10);

	kill(parent, SIGSTOP);
	for (char *at = read_file(formatted("/proc/%d/task/%d/children", parent, parent), NULL);
	     *at; at++) {
		child = (pid_t)strtol(at, &at, 10);
		if (all)
			kill(child, SIGKILL);
	}
	if (child)
		kill(child, SIGKILL);
	kill(parent, SIGCONT);
}

static void kill_somebody(struct random *random, pid_t pid)
{
	uint64_t victim = random_below(random, 4);

	if (victim < 2) {
		kill(pid, SIGKILL);
	} else {
		kill_a_child(pid, victim == 3);
		usleep(random_below(random, 30000));
		kill(pid, SIGTERM);
	}

	struct finished run = finish(pid);

	if (run.status > 3 && run.status != 128 + SIGKILL && run.status != 128 + SIGTERM)
		fail_msg("exit status %d:\n%s", run.status, run.err);
}

TEST(kills_at_random_moments_leave_nothing_behind)
{
	long cycles = setting("BBPROF_CHAOS_CYCLES", 12), while_held = 0;
	AUTO_CLOSE int device = open_device();
	struct random random = { 1 };

	for (long cycle = 0; cycle < cycles; cycle++) {
		pid_t pid = start((struct launch){ 0 }, "profile", "--backend=kernel", "--no-plot",
				  "-n1000", cycle % 3 ? "--restart=snapshot" : "--restart=exec",
				  target("chase-static"), "work", "--",
				  cycle % 2 ? "moved-map" : "heap");

		/* Most kills wait for a trial, and half of those for the next one too. */
		for (int stage = 0; cycle % 8 && stage < 1 + cycle / 8 % 2; stage++) {
			usleep(stage * random_below(&random, 30000));
			for (int waited = 0; !holds_pages(device); waited++, usleep(200))
				assert_in_range(waited, 0, 200000);
		}
		usleep(random_below(&random, cycle % 8 ? 4000 : 200000));
		while_held += holds_pages(device);
		kill_somebody(&random, pid);
		assert_nothing_held();
	}
	assert_in_range(while_held, cycles / 10, cycles);
}

static const char *pool_for_cycle(long cycle)
{
	const char *pools[] = { "chaos", "fast", "dt:reusable", "dt:plain" };

	return pools[cycle % (access("/proc/device-tree", F_OK) ? 2 : kernel_is_patched() ? 4 : 3)];
}

TEST(kills_at_random_moments_return_every_pool_page)
{
	long cycles = setting("BBPROF_CHAOS_CYCLES", 12), while_lent = 0;
	const char *chase = target("chase-static");
	struct random random = { 3 };

	require(kernel_can_migrate(), "migration", "this kernel cannot move pages into a pool");
	succeeds(bbprof("pools", "create", "chaos", "colors:2-3/8", "--size=4M"));
	succeeds(bbprof("profile", QUICK, "--backend=move", "--pool=default", "--mode=drop", chase,
			"work", "--", "moved-map"));
	for (long cycle = 0; cycle < cycles; cycle++) {
		const char *pool = pool_for_cycle(cycle);
		bool runs = random_below(&random, 4) == 0;
		pid_t pid =
			start((struct launch){ 0 }, runs ? "run" : "migrate", "--top=all", "--pool",
			      pool, runs ? "-q" : "-n100000", chase, "work", "--", "moved-map");

		/* A run is over too soon to wait for it. */
		for (int waited = 0; !runs && !pages_in_use(pool); waited++, usleep(500))
			assert_in_range(waited, 0, 200000);
		usleep(random_below(&random, runs ? 150000 : 10000));
		while_lent += pages_in_use(pool) > 0;
		kill_somebody(&random, pid);
		assert_all_returned(pool);
		assert_nothing_held();
	}
	assert_in_range(while_lent, cycles / 10, cycles);
	succeeds(bbprof("pools", "remove", "chaos"));
}

/* Flips a bit, or puts a value in that sits at some limit. */
static void garble(struct random *random, void *data, size_t bytes)
{
	const uint64_t limits[] = { 0,		1,	    -1ULL,
				    -PAGE,	PAGE,	    1ULL << 63,
				    1ULL << 47, 1ULL << 32, KPROFILER_MAX_RANGES + 1 };
	char *at = (char *)data + 8 * random_below(random, bytes / 8);
	uint64_t word;

	memcpy(&word, at, 8);
	word = random_below(random, 2) ? word ^ 1ULL << random_below(random, 64) :
					 limits[random_below(random, ARRAY_SIZE(limits))];
	memcpy(at, &word, 8);
}

/* Mappings of several kinds side by side, so that a garbled range lands in another. */
static char *make_arena(void)
{
	char *arena = mmap(NULL, ARENA_PAGES * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(arena != MAP_FAILED && !munmap(arena + 40 * PAGE, 4 * PAGE) &&
		    !mprotect(arena + 48 * PAGE, 4 * PAGE, PROT_NONE) &&
		    mmap(arena + 56 * PAGE, 4 * PAGE, PROT_READ,
			 MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	return arena;
}

static uint64_t held_pages(int device)
{
	struct kprofiler_check check = { .version = KPROFILER_VERSION };

	assert_int_equal(ioctl(device, KPROFILER_IOC_CHECK, &check), 0);
	return check.held_pages;
}

TEST(malformed_requests_change_nothing)
{
	const unsigned long calls[] = { KPROFILER_IOC_UNCACHE, KPROFILER_IOC_UNCACHE,
					KPROFILER_IOC_UNCACHE, KPROFILER_IOC_RESTORE,
					KPROFILER_IOC_CHECK };
	char *arena = make_arena();
	struct subject subject = subject_start(true);
	struct random random = { 2 };
	long accepted = 0, reasons = 0;
	uint64_t held = 0;
	int device = open_device();

	for (long refused = 0; refused < setting("BBPROF_CHAOS_REQUESTS", 10000);) {
		struct kprofiler_range ranges[3] = { 0 };
		struct kprofiler_request request = request_for(subject.pid, ranges, 3);
		unsigned long call = calls[random_below(&random, ARRAY_SIZE(calls))];

		for (size_t i = 0, page = 0; i < ARRAY_SIZE(ranges); i++, page += 2) {
			page += random_below(&random, 20);
			ranges[i] = (struct kprofiler_range){ (uintptr_t)arena + page * PAGE,
							      2 * PAGE, .mapping = READ_WRITE };
		}
		if (random_below(&random, 3))
			garble(&random, ranges, sizeof(ranges));
		else
			garble(&random, &request, sizeof(request));
		/* A check writes where it is told to, which must not be this stack. */
		if (call == KPROFILER_IOC_CHECK)
			request.ranges = random_below(&random, 2) * (uintptr_t)arena;

		int error = send_request(device, call, &request);

		if (error)
			assert_int_equal(held_pages(device), held);
		else
			held = held_pages(device);
		refused += error != 0;
		accepted += !error && call == KPROFILER_IOC_UNCACHE;
		reasons |= error && request.refusal < 16 ? 1 << request.refusal : 0;
	}
	/* The requests must have reached every check, and sometimes got past them all. */
	assert_true(accepted > 0);
	assert_int_equal(reasons & 0x13f, 0x13f);
	close(device);
	assert_int_equal(subject_uncached(subject, NULL, NULL), 0);
	assert_nothing_held();
	subject_end(subject);
}

TEST(malformed_pool_requests_lose_no_page)
{
	char *arena = make_arena();
	struct subject subject = subject_start(true);
	struct kprofiler_pool pool = pool_named("fast");
	struct random random = { 4 };
	long placed = 0, created = 0;
	int device = open_device();

	assert_int_equal(ioctl(device, KPROFILER_IOC_POOL_BIND, &pool), 0);
	for (long round = 0; round < setting("BBPROF_CHAOS_REQUESTS", 10000) / 10; round++) {
		struct kprofiler_range range = { (uintptr_t)arena +
							 random_below(&random, ARENA_PAGES) * PAGE,
						 2 * PAGE, .mapping = READ_WRITE };
		struct kprofiler_placement placement = { request_for(subject.pid, &range, 1),
							 random_below(&random, 8) ?
								 (uintptr_t)arena :
								 1 };

		if (random_below(&random, 2))
			garble(&random, &range, sizeof(range));
		else
			garble(&random, &placement.request, sizeof(placement.request));
		placed +=
			!ioctl(device, KPROFILER_IOC_PLACE, &placement) && placement.request.count;
		if (round % 10)
			continue;

		AUTO_CLOSE int other = open_device();

		pool = (struct kprofiler_pool){ KPROFILER_VERSION, .total_colors = 4, .pages = 2,
						.colors = { 6 } };
		garble(&random, &pool.flags, 24);
		/* Only a request that is valid and large could starve the machine. */
		if (pool.pages < 64 || pool.pages >> 32)
			created += !ioctl(other, KPROFILER_IOC_POOL_CREATE, &pool);
	}
	assert_int_equal(placed > 0, kernel_can_migrate());
	assert_true(created > 0);
	close(device);
	subject_end(subject);
	assert_all_returned("fast");
	assert_nothing_held();
}
