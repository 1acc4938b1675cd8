/* The kernel engine of membench. tests/vm/suite gives it four cores where the kernel can add them.
 */
#include <errno.h>
#include <signal.h>

#include "platform/cpus.h"
#include "pools.h"
#include "stats/random.h"
#include "util/clock.h"
#include "witness.h"

#define RESULT "bbprof-membench.json"
#define BRIEF "--no-plot", "-n3"
#define BUFFER_PAGES 8

static const struct {
	const char *name;
	uint64_t start, bytes;
} pools[] = {
#ifdef __aarch64__
	{ "dt:ocm", 0x64000000, 2 << 20 },
	{ "dt:plain", 0x62000000, 8 << 20 },
#else
	{ "device", DEVICE_POOL, 2 << 20 },
#endif
	{ "fast", RANGE_POOL, 8 << 20 },
	{ "node:1", SECOND_NODE, 256 << 20 },
};

static json_t *points(void)
{
	return json_object_get(load(RESULT), "points");
}

/* The smallest kernel has neither that nor perf events. */
static bool has_hotplug(void)
{
	return !access("/sys/devices/system/cpu/cpu3/online", F_OK);
}

static size_t count_cores(void)
{
	return has_hotplug() ? 4 : 2;
}

TEST(a_ladder_of_all_cores_sets_pool_against_pool)
{
	const char *names[] = { pools[0].name, pools[1].name };
	struct finished run =
		succeeds(bbprof("membench", "ladder", BRIEF, "--pool", names[0], "--pool", names[1],
				"--cache=uncached", "--interfere=copy:256K"));
	json_t *point;
	size_t i;

	assert_contains(run.err, "with the kernel engine");
	assert_contains(run.out, "Pool against pool");
	assert_contains(run.out, "emulated");
	assert_contains(run.err, "--interfere-cache");
	assert_int_equal(json_array_size(points()), 4 * count_cores());
	json_array_foreach(points(), i, point) {
		assert_string_equal(text_at(point, "pool"), names[i / count_cores() / 2]);
		assert_string_equal(text_at(point, "stressor_pool"), names[i / count_cores() % 2]);
		assert_int_equal(number_at(point, "stressors"), i % count_cores());
		assert_int_equal(number_at(point, "stressor_bytes_per_s") > 0,
				 i % count_cores() > 0);
		assert_true(number_at(point, "bytes_per_s") > 0);
	}
	assert_all_returned(names[0]);
	assert_all_returned(names[1]);
}

TEST(every_operation_and_every_kind_of_pool_runs)
{
	succeeds(bbprof("membench", "bandwidth", BRIEF, "--size=64K", "--cache=flushed", "--op",
			"read,write,modify,copy,read-nt,write-nt,modify-nt,copy-nt,prefetch-l2"));
	assert_int_equal(json_array_size(points()), 9);
	succeeds(bbprof("membench", "latency", BRIEF, "--size=64K", "--pool=all",
			"--pool=colors:1/4"));
	assert_in_range(json_array_size(points()), 6, 20);
	succeeds(bbprof("membench", "sustainable", BRIEF, "--size=8K", "--op=write"));
	assert_int_equal(number_at(json_array_get(points(), 3), "cores"), count_cores());
#ifdef __aarch64__
	succeeds(bbprof("membench", "bandwidth", BRIEF, "--size=64K", "--op=zero"));
#else
	fails_with(bbprof("membench", "bandwidth", BRIEF, "--op=zero"), 3, "lacks clzero");
#endif
	fails_with(bbprof("membench", "bandwidth", "--pool=fast", "--size=9M"), 2,
		   "has room for 8 MiB");
}

TEST(the_kernel_engine_counts_events)
{
	require(!access("/proc/sys/kernel/perf_event_paranoid", F_OK), "perf",
		"this kernel has no perf events");
	succeeds(bbprof("membench", "latency", BRIEF, "--size=64K", "--events=cpu-clock"));
	assert_true(
		number_at(json_array_get(json_object_get(json_array_get(points(), 0), "events"), 0),
			  "count") > 0);
}

TEST(the_kernel_maps_a_cached_buffer_with_huge_pages)
{
	succeeds(bbprof("membench", "latency", BRIEF, "--size=64K"));

	/* Linux 5.10 has no vmalloc_huge(), and the result must say so. */
	double share = strstr(getenv("VM_KERNEL") ?: "", "-5.10") ? 0 : 1;

	assert_between(number_at(json_array_get(points(), 0), "huge_share"), share, share);
}

/* The different frames in a pool that the kernel has non-cacheable mappings of. */
static size_t count_uncached(size_t pool)
{
	static char answer[1 << 18];
	AUTO_FREE bool *seen = xcalloc(pools[pool].bytes / PAGE, sizeof(*seen));
	AUTO_CLOSE int witness = witness_open();
	size_t count = 0;
	cpu_set_t usual;

	sched_getaffinity(0, sizeof(usual), &usual);
	cpus_pin(0, 0);
	witness_ask(witness, WITNESS_KERNEL_FRAMES, answer, sizeof(answer));
	sched_setaffinity(0, sizeof(usual), &usual);
	for (char *at = answer; *at && *at != '\n'; at++) {
		uint64_t offset = strtoull(at, &at, 16) - pools[pool].start;

		if (offset < pools[pool].bytes && !seen[offset / PAGE]) {
			seen[offset / PAGE] = true;
			count++;
		}
	}
	return count;
}

/* Returns once it is running its slices, which would take hours. */
static pid_t start_endless(const char *pool, const char *cache)
{
	pid_t pid = start((struct launch){ 0 }, "membench", "bandwidth", "-n1000000",
			  "--slice=10ms", "--pool", pool, "--cache", cache, "--size",
			  formatted("%zu", BUFFER_PAGES * PAGE));

	/* Before that, it is never in one call for this long. */
	for (int asleep = 0; asleep < 15; usleep(100000)) {
		AUTO_FREE char *status = file_read("/proc/%d/status", pid);

		assert_null(strstr(status, "zombie"));
		asleep += strstr(status, "(sleeping)") != NULL;
	}
	return pid;
}

static void interrupt(pid_t pid, int signal)
{
	uint64_t start_ns = clock_now_ns();

	kill(pid, signal);
	assert_int_equal(finish(pid).status, 128 + signal);
	assert_between(clock_now_ns() - start_ns, 0, 20.0 * NS_PER_S);
}

TEST(the_witness_sees_an_uncached_buffer_until_ctrl_c_and_never_a_cached_one)
{
	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		/* Such as the kernel's own pools for DMA. */
		size_t others = count_uncached(i);
		pid_t pid = start_endless(pools[i].name, "uncached");
		size_t seen = count_uncached(i) - others;

		/* The proof that comes first has a smaller buffer. */
		for (int tries = 0; seen < BUFFER_PAGES && tries < 20; tries++)
			seen = count_uncached(i) - others;
		interrupt(pid, i % 2 ? SIGKILL : SIGINT);
		assert_int_equal(seen, BUFFER_PAGES);
		assert_int_equal(count_uncached(i), others);
	}

	pid_t pid = start_endless(pools[0].name, "cached");
	size_t used = pages_in_use(pools[0].name), seen = count_uncached(0);

	interrupt(pid, SIGINT);
	assert_int_equal(used, BUFFER_PAGES);
	assert_int_equal(seen, 0);
	assert_all_returned(pools[0].name);
	assert_all_returned("fast");
}

TEST(a_core_that_is_offline_or_goes_offline_is_an_error)
{
	const char *online = "/sys/devices/system/cpu/cpu3/online";

	require(has_hotplug(), "hotplug", "this kernel cannot take a core offline");

	pid_t pid = start_endless("fast", "cached");

	write_text(online, "0");

	struct finished during = finish(pid), before = bbprof("membench", "latency", "--cpu=3");
	struct finished without = bbprof("membench", "latency", BRIEF, "--size=4K");

	write_text(online, "1");
	fails_with(during, 1, "went offline");
	fails_with(before, 2, "not online");
	succeeds(without);
}

static int make_buffer(int device, struct kprofiler_buffer request)
{
	return ioctl(device, KPROFILER_IOC_BUFFER, &request) ? errno : 0;
}

static void ignore(UNUSED int signal)
{
}

TEST(a_signal_ends_a_call_between_its_slices)
{
	static struct kprofiler_tally tallies[KPROFILER_MAX_SLICES];
	AUTO_CLOSE int device = open_device();
	struct kprofiler_lane worker = { .access.bytes = PAGE, .buffer = device, .observed = 1 };
	struct kprofiler_bench request = { KPROFILER_VERSION,	   1,
					   (uintptr_t)&worker,	   KPROFILER_MAX_SLICES,
					   KPROFILER_MAX_SLICE_NS, (uintptr_t)tallies };

	assert_int_equal(
		make_buffer(device, (struct kprofiler_buffer){ KPROFILER_VERSION, .bytes = PAGE,
							       .node = -1 }),
		0);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	ualarm(200000, 200000);

	int number = ioctl(device, KPROFILER_IOC_BENCH, &request) ? errno : 0;

	ualarm(0, 0);
	assert_int_equal(number, EINTR);
	assert_int_equal(tallies[KPROFILER_MAX_SLICES - 1].lines, 0);
}

TEST(malformed_benchmarks_are_refused)
{
	const struct kprofiler_buffer good = { KPROFILER_VERSION, .bytes = PAGE, .node = -1 };
	static struct kprofiler_tally tallies[KPROFILER_MAX_SLICES * 4];
	AUTO_CLOSE int first = open_device(), second = open_device(), empty = open_device();
	struct random random = { 5 };
	unsigned __int128 outcomes = 0;

	assert_int_equal(make_buffer(first, good) | make_buffer(second, good), 0);
	assert_int_equal(make_buffer(first, good), EBUSY);
	assert_int_equal(
		make_buffer(empty, (struct kprofiler_buffer){ KPROFILER_VERSION, .bytes = -PAGE }),
		ENOMEM);
	assert_int_equal(
		make_buffer(empty, (struct kprofiler_buffer){ KPROFILER_VERSION, .bytes = 1 }),
		EINVAL);
	assert_int_equal(make_buffer(empty, (struct kprofiler_buffer){ KPROFILER_VERSION,
								       .bytes = PAGE, .node = 7 }),
			 EXDEV);
	for (int round = 0; round < 1500; round++) {
		struct {
			struct kprofiler_lane workers[2];
			struct kprofiler_bench head;
		} request = { { { { KPROFILER_OP_CHASE, .bytes = PAGE }, first, 0, .observed = 1 },
				{ { KPROFILER_OP_COPY, KPROFILER_PATTERN_STRIDED, .bytes = PAGE,
				    .stride_bytes = 192 },
				  second,
				  .cpu = 1 } },
			      { KPROFILER_VERSION, 2, (uintptr_t)request.workers,
				.slice_ns = 10000 } };
		uint8_t *byte = (uint8_t *)&request + random_below(&random, sizeof(request));

		*byte ^= 1 << random_below(&random, 8);
		/* Slices are slow in here, and their tallies go where they are told to. */
		request.head.slices = round % 32 == 0;
		request.head.tallies = (uintptr_t)tallies;
		outcomes |= (unsigned __int128)1
			    << (ioctl(first, KPROFILER_IOC_BENCH, &request.head) ? errno % 128 : 0);
	}
	for (const int *wanted =
		     (const int[]){ EPROTO, EINVAL, EBADF, ENODEV, EFAULT, EOPNOTSUPP, 0, -1 };
	     *wanted >= 0; wanted++)
		assert_true(outcomes >> *wanted & 1);
}
