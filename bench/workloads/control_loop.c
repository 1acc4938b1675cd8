/*
 * control_loop [SECONDS [deadline]]
 *
 * A task of 1 kHz that chases pointers through two tables and sums a third. With "deadline" it runs
 * under SCHED_DEADLINE, with three times its call's time as its budget. It prints "ready", and at
 * the end its periods and how many of them it has missed.
 */
#include <sys/syscall.h>
#include <time.h>

#include "workload.h"

#define PERIOD_NS 1000000LL
#define ROUNDS 8
#define LINES(kib) ((kib)*1024 / LINE_BYTES)
#define CALIBRATING_CALLS 200
#define SCHED_DEADLINE_POLICY 6

static struct link map[LINES(192)] __attribute__((aligned(4096)));
static struct link gains[LINES(64)] __attribute__((aligned(4096)));
static struct link samples[LINES(128)] __attribute__((aligned(4096)));
static volatile uint64_t sink;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void link_table(struct link *table, size_t count)
{
	struct link **lines = allocate(count, sizeof(struct link *));
	uint64_t seed = 1;

	for (size_t i = 0; i < count; i++)
		lines[i] = &table[i];
	link_at_random(lines, count, &seed);
	free((void *)lines);
}

static uint64_t chase(const struct link *at, size_t hops)
{
	while (hops--)
		at = at->next;
	return (uintptr_t)at;
}

MEASURED static void control_loop(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		sink = chase(map, LINES(192));
		sink = chase(gains, LINES(64));
		for (size_t i = 0; i < LINES(128); i++)
			sink = samples[i].value;
	}
}

static void use_deadline_policy(void)
{
	int64_t start_ns = now_ns();

	for (int i = 0; i < CALIBRATING_CALLS; i++)
		control_loop();

	/* This is struct sched_attr, which older C libraries lack. */
	struct {
		uint32_t size, policy;
		uint64_t flags, nice_and_priority, runtime_ns, deadline_ns, period_ns;
	} attributes = { sizeof(attributes), SCHED_DEADLINE_POLICY,
			 .runtime_ns = 3 * (now_ns() - start_ns) / CALIBRATING_CALLS,
			 .deadline_ns = PERIOD_NS, .period_ns = PERIOD_NS };

	if (syscall(SYS_sched_setattr, 0, &attributes, 0)) {
		perror("sched_setattr");
		exit(1);
	}
}

int main(int argc, char **argv)
{
	int64_t periods = (int64_t)argument(argc, argv, 1, 10, 100000) * 1000, missed = 0;

	link_table(map, LINES(192));
	link_table(gains, LINES(64));
	memset(samples, 1, sizeof(samples));
	if (argc > 2)
		use_deadline_policy();
	puts("ready");
	fflush(stdout);

	int64_t start_ns = now_ns();

	for (int64_t period = 0; period < periods;) {
		control_loop();

		/* A late call misses its own period, and those that it runs into are skipped. */
		int64_t next = (now_ns() - start_ns) / PERIOD_NS + 1,
			due_ns = start_ns + next * PERIOD_NS;

		missed += next - period - 1;
		period = next;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ due_ns / 1000000000, due_ns % 1000000000 },
				NULL);
	}
	printf("%lld %lld\n", (long long)periods, (long long)missed);
	return 0;
}
