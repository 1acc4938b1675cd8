#include "ptrace/sampling_interrupts.h"

#include <dirent.h>
#include <errno.h>
#include <sys/ptrace.h>

#include "util/clock.h"
#include "util/proc.h"

/* The time from a request for a stop until the target is running again. */
#define RESUME_NS 4000

/*
 * Returns a running thread, chosen by reservoir sampling, or 0. Sleeping threads are left alone,
 * since a stop could make their system call fail.
 */
static pid_t pick_running_thread(struct interrupt_thread *interrupter, DIR *tasks)
{
	uint64_t running = 0;
	pid_t chosen = 0;

	rewinddir(tasks);
	for (struct dirent *entry; (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && proc_stat(tid).state == 'R' &&
		    !random_below(&interrupter->random, ++running))
			chosen = tid;
	}
	return chosen;
}

static bool should_run(const struct interrupt_thread *interrupter)
{
	return !__atomic_load_n(&interrupter->should_exit, __ATOMIC_RELAXED);
}

/* Waits for @ns. It spins on a core of its own, and sleeps if it shares the target's core. */
static void delay(const struct interrupt_thread *interrupter, uint64_t ns)
{
	uint64_t end_ns = clock_now_ns() + ns;

	do {
		if (interrupter->cpu == CPU_ANY)
			usleep(1);
	} while (clock_now_ns() < end_ns && should_run(interrupter));
}

static void *thread_main(void *context)
{
	struct interrupt_thread *interrupter = context;
	AUTO_FREE char *path = xasprintf("/proc/%d/task", interrupter->pid);
	DIR *tasks = opendir(path);

	while (tasks && should_run(interrupter)) {
		pid_t tid = 0;

		/* Poll, since waking an idle core takes longer than the time between two stops. */
		if (!__atomic_exchange_n(&interrupter->armed, false, __ATOMIC_RELAXED)) {
			delay(interrupter, 0);
			continue;
		}
		delay(interrupter,
		      RESUME_NS + random_below(&interrupter->random, 2 * interrupter->mean_ns + 1));
		while (should_run(interrupter) && !(tid = pick_running_thread(interrupter, tasks)))
			delay(interrupter, RESUME_NS);
		/* SIGSTOP is used because no thread can block it. */
		if (tid && tgkill(interrupter->pid, tid, SIGSTOP))
			interrupt_thread_rearm(interrupter);
	}
	if (tasks)
		closedir(tasks);
	return NULL;
}

struct error *interrupt_thread_init(struct interrupt_thread *interrupter,
				    const struct tracee *tracee, double mean_ns)
{
	*interrupter = (struct interrupt_thread){ tracee->pid, tracee->scheduling->cpus.helper,
						  (uint64_t)mean_ns, .random = { clock_now_ns() },
						  .armed = true };

	pthread_attr_t attributes;
	cpu_set_t core;

	/* Pin the thread from the start. On the target's core it would not get to move itself. */
	CPU_ZERO(&core);
	CPU_SET(interrupter->cpu == CPU_ANY ? tracee->scheduling->cpus.target : interrupter->cpu,
		&core);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(core), &core);

	int number = pthread_create(&interrupter->thread, &attributes, thread_main, interrupter);

	pthread_attr_destroy(&attributes);
	errno = number;
	if (!errno)
		return NULL;
	interrupter->pid = 0;
	return error_system("cannot start a thread");
}

void interrupt_thread_rearm(struct interrupt_thread *interrupter)
{
	__atomic_store_n(&interrupter->armed, true, __ATOMIC_RELAXED);
}

void interrupt_thread_deinit(struct interrupt_thread *interrupter)
{
	if (!interrupter->pid)
		return;
	__atomic_store_n(&interrupter->should_exit, true, __ATOMIC_RELAXED);
	pthread_join(interrupter->thread, NULL);
	interrupter->pid = 0;
}

bool interrupt_thread_sent(const struct event *event)
{
	siginfo_t info;

	return event->value == SIGSTOP && !ptrace(PTRACE_GETSIGINFO, event->tid, NULL, &info) &&
	       info.si_code == SI_TKILL && info.si_pid == getpid();
}
