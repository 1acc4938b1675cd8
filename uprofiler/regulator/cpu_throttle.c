#include "regulator/cpu_throttle.h"

#include "insn.h"
#include "kprofiler/shared/spin_limit.h"
#include "util/clock.h"

static void spin(const struct cpu_throttle *throttle, struct spin_limit *limit)
{
	spin_limit_start(limit, clock_now_ns());
	while (throttle->throttled && sched_getcpu() == throttle->cpu) {
		uint64_t sleep_ns = throttle->yields ? spin_limit_update(limit, clock_now_ns()) : 0;

		if (sleep_ns)
			clock_sleep_until(clock_now_ns() + sleep_ns);
		insn_relax();
	}
}

static void *spin_thread(void *context)
{
	struct cpu_throttle *throttle = context;
	struct spin_limit limit = { 0 };

	throttle->tid = gettid();
	while (!throttle->exiting) {
		sem_wait(&throttle->wakeup);
		/* The kernel moves this thread away when its core goes offline. */
		if (sched_getcpu() != throttle->cpu)
			cpus_pin(0, throttle->cpu);
		spin(throttle, &limit);
	}
	return NULL;
}

struct error *cpu_throttle_new(int cpu, bool yields, struct cpu_throttle **result)
{
	struct cpu_throttle *throttle = xcalloc(1, sizeof(*throttle));

	throttle->cpu = cpu;
	throttle->yields = yields;
	sem_init(&throttle->wakeup, 0, 0);

	struct error *error = cpus_start_thread(&throttle->thread, cpu, spin_thread, throttle);

	if (error) {
		free(throttle);
		return error;
	}
	*result = throttle;
	if (!cpus_make_realtime(throttle->thread, sched_get_priority_max(SCHED_FIFO)))
		return error_new(
			STATUS_MACHINE,
			"run it as root or with CAP_SYS_NICE, or name a program to regulate",
			"throttling a core needs the highest real-time priority");
	while (!throttle->tid)
		sched_yield();
	return NULL;
}

void cpu_throttle_set(struct cpu_throttle *throttle, bool throttled)
{
	int pending = 0;

	throttle->throttled = throttled;
	if (throttled && !sem_getvalue(&throttle->wakeup, &pending) && !pending)
		sem_post(&throttle->wakeup);
}

void cpu_throttle_free(struct cpu_throttle *throttle)
{
	if (!throttle)
		return;
	throttle->exiting = true;
	throttle->throttled = false;
	sem_post(&throttle->wakeup);
	pthread_join(throttle->thread, NULL);
	sem_destroy(&throttle->wakeup);
	free(throttle);
}
