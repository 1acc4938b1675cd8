#include "regulator/cpu_throttle.h"

#include "insn.h"

static void *spin_thread(void *context)
{
	struct cpu_throttle *throttle = context;

	throttle->tid = gettid();
	while (!throttle->exiting) {
		sem_wait(&throttle->wakeup);
		/* The kernel moves this thread away when its core goes offline. */
		if (sched_getcpu() != throttle->cpu)
			cpus_pin(0, throttle->cpu);
		while (throttle->throttled && sched_getcpu() == throttle->cpu)
			insn_relax();
	}
	return NULL;
}

struct error *cpu_throttle_new(int cpu, struct cpu_throttle **result)
{
	struct cpu_throttle *throttle = xcalloc(1, sizeof(*throttle));

	throttle->cpu = cpu;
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
