#include "regulator/cpu_throttle.h"

#include "insn.h"

static void *work(void *context)
{
	struct cpu_throttle *cpu_throttle = context;

	cpu_throttle->tid = gettid();
	while (!cpu_throttle->ending) {
		sem_wait(&cpu_throttle->call);
		/* A core that goes offline hands its threads to the others. */
		if (sched_getcpu() != cpu_throttle->cpu)
			cpus_pin(0, cpu_throttle->cpu);
		while (cpu_throttle->holding && sched_getcpu() == cpu_throttle->cpu)
			insn_relax();
	}
	return NULL;
}

struct error *cpu_throttle_new(int cpu, struct cpu_throttle **made)
{
	struct cpu_throttle *cpu_throttle = xcalloc(1, sizeof(*cpu_throttle));

	cpu_throttle->cpu = cpu;
	sem_init(&cpu_throttle->call, 0, 0);

	struct error *error = cpus_start_thread(&cpu_throttle->thread, cpu, work, cpu_throttle);

	if (error) {
		free(cpu_throttle);
		return error;
	}
	*made = cpu_throttle;
	if (!cpus_make_realtime(cpu_throttle->thread, sched_get_priority_max(SCHED_FIFO)))
		return error_new(
			STATUS_MACHINE,
			"run it as root or with CAP_SYS_NICE, or name a program to regulate",
			"throttling a core needs the highest real-time priority");
	while (!cpu_throttle->tid)
		sched_yield();
	return NULL;
}

void cpu_throttle_set(struct cpu_throttle *cpu_throttle, bool holding)
{
	int pending = 0;

	cpu_throttle->holding = holding;
	if (holding && !sem_getvalue(&cpu_throttle->call, &pending) && !pending)
		sem_post(&cpu_throttle->call);
}

void cpu_throttle_free(struct cpu_throttle *cpu_throttle)
{
	if (!cpu_throttle)
		return;
	cpu_throttle->ending = true;
	cpu_throttle->holding = false;
	sem_post(&cpu_throttle->call);
	pthread_join(cpu_throttle->thread, NULL);
	sem_destroy(&cpu_throttle->call);
	free(cpu_throttle);
}
