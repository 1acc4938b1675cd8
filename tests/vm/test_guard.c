/*
 * MemGuard, and MemPol on cores. What a core gets is told by a spinner's own processor time. The
 * emulated arm64 machine has a cycle counter with its interrupt; the other has only a timer.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "platform/cpus.h"
#include "util/clock.h"
#include "vm/subject.h"

#ifdef __aarch64__
#define SOURCE "--source=event:cycles"
#define EVENT .event_type = PERF_TYPE_HARDWARE, .event_config = PERF_COUNT_HW_CPU_CYCLES
#else
#define SOURCE "--source=event:cpu-clock"
#define EVENT .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_CPU_CLOCK
#endif
/* Both count a thousand million a second. The period outlasts the host's other work. */
#define QUARTER "--budget=250M/s", "--period=40ms", "--no-plot"
#define regulate(...) run_with(PREPARED(use_all_cores), "regulate", __VA_ARGS__)
#define RESULT "bbprof-regulate.json"
#define ONLINE "/sys/devices/system/cpu/cpu1/online"

/* The tests regulate core 1, and must not be throttled themselves. */
__attribute__((constructor)) static void stay_on_the_free_core(void)
{
	cpus_pin(0, 0);
}

static pid_t spin_on(int cpu)
{
	pid_t pid = fork();

	if (!pid)
		for (;;)
			__asm__ volatile("");
	assert_true(cpus_pin(pid, cpu));
	return pid;
}

static void end(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static double cpu_ns(pid_t pid)
{
	clockid_t clock;

	assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
	return (double)clock_read_ns(clock);
}

/* The time that a spinner gets on each of the first two cores. */
static void measure_shares(uint64_t ns, double shares[2])
{
	pid_t spinners[2] = { spin_on(0), spin_on(1) };

	usleep(200000);

	double start_ns = (double)clock_now_ns();

	for (int cpu = 0; cpu < 2; cpu++)
		shares[cpu] = -cpu_ns(spinners[cpu]);
	clock_sleep_until((uint64_t)start_ns + ns);
	for (int cpu = 0; cpu < 2; cpu++)
		shares[cpu] =
			(shares[cpu] + cpu_ns(spinners[cpu])) / ((double)clock_now_ns() - start_ns);
	for (int cpu = 0; cpu < 2; cpu++)
		end(spinners[cpu]);
}

/*
 * Overshoot during a hot-plug is a debt, which can take a second to pay. And a busy host can
 * stall the emulator at either end of a measurement.
 */
static void assert_share(double min, double max)
{
	double shares[2];

	measure_shares(NS_PER_S, shares);
	if (shares[1] < min || shares[1] > max)
		measure_shares(2 * NS_PER_S, shares);
	assert_between(shares[1], min, max);
}

static void use_all_cores(void)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
}

static pid_t start_with_budget(const char *policy, const char *budget)
{
	unlink(".err");

	pid_t pid = start(PREPARED(use_all_cores), "regulate", SOURCE, budget, "--period=40ms",
			  "--no-plot", "--cpu=1", policy);

	do {
		usleep(20000);
		assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
	} while (!strstr(scoped(file_read(".err")) ?: "", "until Ctrl-C"));
	return pid;
}

static pid_t start_regulator(const char *policy)
{
	return start_with_budget(policy, "--budget=250M/s");
}

static void cycle_core(void)
{
	write_text(ONLINE, "0");
	usleep(100000);
	write_text(ONLINE, "1");
}

TEST(memguard_holds_one_core_to_a_quarter_and_leaves_the_other_free)
{
	pid_t pid = start_regulator("--policy=auto");
	double shares[2], own_ns = cpu_ns(pid);

	measure_shares(3 * NS_PER_S, shares);
	/* bbprof itself waits on the free core. */
	shares[0] += (cpu_ns(pid) - own_ns) / 3.2e9;
	kill(pid, SIGINT);
	assert_int_equal(finish(pid).status, 128 + SIGINT);
	print_message("emulated: the cores got %.1f%% and %.1f%%\n", 100 * shares[0],
		      100 * shares[1]);
	assert_between(shares[1], 0.25 * 0.85, 0.25 * 1.15);
	assert_between(shares[0], 0.85, 1.05);

	json_t *result = load(RESULT),
	       *subject = json_array_get(json_object_get(result, "subjects"), 0);

	assert_string_equal(text_at(result, "policy"), "memguard");
	assert_string_equal(text_at(result, "unit"), "events");
	assert_int_equal(number_at(subject, "cpu"), 1);
	assert_between(number_at(subject, "achieved_per_s"), 0.85 * 250e6, 1.15 * 250e6);
	assert_between(number_at(subject, "throttled_ns"), 0.6 * number_at(result, "runtime_ns"),
		       1e12);
}

TEST(both_policies_survive_hotplug_and_end_with_bbprof)
{
	for (int polls = 0; polls < 2; polls++) {
		pid_t pid = start_regulator(polls ? "--policy=mempol" : "--policy=memguard");

		for (int i = 0; i < 2; i++)
			cycle_core();
		assert_share(0.1, 0.4);
		end(pid);
		assert_share(0.85, 1.01);
	}
}

/* Returns how often a real-time thread on core 1 that wakes every 10 ms gets to run in 2 s. */
static int count_watchdog_runs(void)
{
	_Atomic int *runs =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = fork();

	if (!pid)
		for (;; ++*runs)
			usleep(10000);
	assert_int_equal(sched_setscheduler(pid, SCHED_FIFO, &(struct sched_param){ 40 }), 0);
	assert_true(cpus_pin(pid, 1));

	int before = *runs;

	clock_sleep_until(clock_now_ns() + 2 * NS_PER_S);

	int count = *runs - before;

	cpus_pin(pid, 0);
	end(pid);
	return count;
}

/* While init may only use core 1, the tests' own core counts as isolated. */
TEST(a_watchdog_runs_while_every_ordinary_core_is_throttled)
{
	cpu_set_t all;

	assert_int_equal(sched_getaffinity(1, sizeof(all), &all), 0);
	for (int polls = 0; polls < 2; polls++) {
		assert_true(cpus_pin(1, 1));

		pid_t pid = start_with_budget(polls ? "--policy=mempol" : "--policy=memguard",
					      "--budget=1k/s");

		assert_int_equal(sched_setaffinity(1, sizeof(all), &all), 0);

		pid_t spinner = spin_on(1);

		usleep(200000);

		int runs = count_watchdog_runs();

		end(pid);
		end(spinner);
		/* That is once in 100 ms, and would be 200 without a throttle. */
		assert_in_range(runs, 5, 100);
	}
}

TEST(an_event_that_counts_zero_is_refused)
{
	fails_with(regulate("--policy=memguard", "--source=event:major-faults", QUARTER, "--cpu=1"),
		   3, "counts zero");
	fails_with(
		regulate("--policy=memguard", "--source=event:page-faults:k", QUARTER, "--cpu=1"),
		2, "the kernel alone");
#ifdef __aarch64__
	fails_with(regulate("--policy=memguard", "--source=event:l2d_cache_refill", QUARTER,
			    "--cpu=1"),
		   3, "counts zero");
	fails_with(regulate("--policy=mempol", "--model=5", "--budget=1GB/s", "--cpu=1"), 3,
		   "counts zero");
#endif
}

TEST(a_program_runs_on_a_guarded_core)
{
	struct finished run =
		regulate("--policy=memguard", SOURCE, "--budget=50%", "--period=40ms", "--no-plot",
			 "sh", "--", "-c", "grep Cpus_allowed_list /proc/self/status; exit 7");

	if (run.status != 7)
		fail_msg("exit status %d: %s", run.status, run.err);
	assert_contains(run.out, "list:\t1\n");
	assert_between(number_at(json_array_get(json_object_get(load(RESULT), "subjects"), 0),
				 "budget_per_s"),
		       0.4e9, 0.6e9);
}

static int guard(int device, struct kprofiler_guard spec)
{
	return ioctl(device, KPROFILER_IOC_GUARD, &spec) ? errno : 0;
}

#define GUARD(device, ...)                                                                       \
	({                                                                                       \
		struct kprofiler_guard spec = { KPROFILER_VERSION, 1, EVENT,                     \
						.events_per_s = 100000000, .period_us = 10000 }; \
		__VA_ARGS__;                                                                     \
		guard(device, spec);                                                             \
	})

TEST(the_module_checks_each_request_and_a_core_has_one_owner)
{
	AUTO_CLOSE int device = open_device(), other = open_device();
	struct kprofiler_guard_report report = { KPROFILER_VERSION, .cpu = 1 };

	assert_int_equal(GUARD(device, spec.version = 0), EPROTO);
	assert_int_equal(GUARD(device, spec.events_per_s = 0), EINVAL);
	assert_int_equal(GUARD(device, spec.events_per_s = UINT64_MAX), EINVAL);
	assert_int_equal(GUARD(device, spec.period_us = 99), EINVAL);
	assert_int_equal(GUARD(device, spec.period_us = 1000001), EINVAL);
	assert_int_equal(GUARD(device, spec.flags = 4), EINVAL);
	assert_int_equal(GUARD(device, spec.cpu = 3), ENODEV);
	assert_int_equal(GUARD(device, spec.cpu = UINT32_MAX), ENODEV);
	assert_int_equal(GUARD(device, spec.event_type = 9999), ENOENT);
	assert_int_equal(ioctl(device, KPROFILER_IOC_GUARD_REPORT, &report), -1);
	assert_int_equal(GUARD(device), 0);
	assert_int_equal(GUARD(other), EBUSY);

	/* The core leaves while it is throttled, and the file closes while it comes back. */
	pid_t spinner = spin_on(1);

	usleep(200000);
	write_text(ONLINE, "0");
	assert_int_equal(ioctl(device, KPROFILER_IOC_GUARD_REPORT, &report), 0);
	write_text(ONLINE, "1");
	cleanup_close(&device);
	end(spinner);
	assert_false(report.running);
	assert_true(report.overflows && report.throttled_periods && report.throttled_ns);
	assert_int_equal(GUARD(other), 0);
}
