#include "ptrace/interrupt_thread.h"

#include <dirent.h>
#include <errno.h>
#include <sys/ptrace.h>

#include "util/clock.h"
#include "util/proc.h"

/* From the request until the target runs again. */
#define RESUME_NS 4000

/* A thread that is running, chosen at random, or 0. A stop could make a waiting one fail. */
static pid_t find_runner(struct interrupt_thread *interrupt_thread, DIR *tasks)
{
	uint64_t runners = 0;
	pid_t chosen = 0;

	rewinddir(tasks);
	for (struct dirent *entry; (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && proc_stat(tid).state == 'R' &&
		    !random_below(&interrupt_thread->random, ++runners))
			chosen = tid;
	}
	return chosen;
}

static bool goes_on(const struct interrupt_thread *interrupt_thread)
{
	return !__atomic_load_n(&interrupt_thread->ends, __ATOMIC_RELAXED);
}

static void pass_time(const struct interrupt_thread *interrupt_thread, uint64_t ns)
{
	uint64_t end_ns = clock_now_ns() + ns;

	do {
		if (interrupt_thread->cpu == CPU_ANY)
			usleep(1);
	} while (clock_now_ns() < end_ns && goes_on(interrupt_thread));
}

static void *poke(void *context)
{
	struct interrupt_thread *interrupt_thread = context;
	AUTO_FREE char *path = xasprintf("/proc/%d/task", interrupt_thread->pid);
	DIR *tasks = opendir(path);

	while (tasks && goes_on(interrupt_thread)) {
		pid_t tid = 0;

		/* It spins, since waking a core takes longer than the time between two stops. */
		if (!__atomic_exchange_n(&interrupt_thread->wanted, false, __ATOMIC_RELAXED)) {
			pass_time(interrupt_thread, 0);
			continue;
		}
		pass_time(interrupt_thread,
			  RESUME_NS + random_below(&interrupt_thread->random,
						   2 * interrupt_thread->mean_ns + 1));
		while (goes_on(interrupt_thread) && !(tid = find_runner(interrupt_thread, tasks)))
			pass_time(interrupt_thread, RESUME_NS);
		/* No thread can block this one. */
		if (tid && tgkill(interrupt_thread->pid, tid, SIGSTOP))
			interrupt_thread_rearm(interrupt_thread);
	}
	if (tasks)
		closedir(tasks);
	return NULL;
}

struct error *interrupt_thread_init(struct interrupt_thread *interrupt_thread,
				    const struct tracee *tracee, double mean_ns)
{
	*interrupt_thread =
		(struct interrupt_thread){ tracee->pid, tracee->scheduling->cpus.helper,
					   (uint64_t)mean_ns, .random = { clock_now_ns() },
					   .wanted = true };

	pthread_attr_t attributes;
	cpu_set_t core;

	/* On the target's core, it would not get to move itself. */
	CPU_ZERO(&core);
	CPU_SET(interrupt_thread->cpu == CPU_ANY ? tracee->scheduling->cpus.target :
						   interrupt_thread->cpu,
		&core);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(core), &core);

	int number = pthread_create(&interrupt_thread->thread, &attributes, poke, interrupt_thread);

	pthread_attr_destroy(&attributes);
	errno = number;
	if (!errno)
		return NULL;
	interrupt_thread->pid = 0;
	return error_system("cannot start a thread");
}

void interrupt_thread_rearm(struct interrupt_thread *interrupt_thread)
{
	__atomic_store_n(&interrupt_thread->wanted, true, __ATOMIC_RELAXED);
}

void interrupt_thread_deinit(struct interrupt_thread *interrupt_thread)
{
	if (!interrupt_thread->pid)
		return;
	__atomic_store_n(&interrupt_thread->ends, true, __ATOMIC_RELAXED);
	pthread_join(interrupt_thread->thread, NULL);
	interrupt_thread->pid = 0;
}

bool interrupt_thread_sent(const struct event *event)
{
	siginfo_t info;

	return event->value == SIGSTOP && !ptrace(PTRACE_GETSIGINFO, event->tid, NULL, &info) &&
	       info.si_code == SI_TKILL && info.si_pid == getpid();
}
