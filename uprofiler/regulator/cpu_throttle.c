#include "regulator/cpu_throttle.h"

#include "insn.h"

static void *work(void *context)
{
	struct holder *holder = context;

	holder->tid = gettid();
	while (!holder->ending) {
		sem_wait(&holder->call);
		/* A core that goes offline hands its threads to the others. */
		if (sched_getcpu() != holder->cpu)
			cpus_pin(0, holder->cpu);
		while (holder->holding && sched_getcpu() == holder->cpu)
			insn_relax();
	}
	return NULL;
}

struct error *holder_new(int cpu, struct holder **made)
{
	struct holder *holder = xcalloc(1, sizeof(*holder));

	holder->cpu = cpu;
	sem_init(&holder->call, 0, 0);

	struct error *error = cpus_start_thread(&holder->thread, cpu, work, holder);

	if (error) {
		free(holder);
		return error;
	}
	*made = holder;
	if (!cpus_make_realtime(holder->thread, sched_get_priority_max(SCHED_FIFO)))
		return error_new(
			STATUS_MACHINE,
			"run it as root or with CAP_SYS_NICE, or name a program to regulate",
			"throttling a core needs the highest real-time priority");
	while (!holder->tid)
		sched_yield();
	return NULL;
}

void holder_set(struct holder *holder, bool holding)
{
	int pending = 0;

	holder->holding = holding;
	if (holding && !sem_getvalue(&holder->call, &pending) && !pending)
		sem_post(&holder->call);
}

void holder_free(struct holder *holder)
{
	if (!holder)
		return;
	holder->ending = true;
	holder->holding = false;
	sem_post(&holder->call);
	pthread_join(holder->thread, NULL);
	sem_destroy(&holder->call);
	free(holder);
}
