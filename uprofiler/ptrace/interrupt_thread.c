#include "ptrace/interrupt_thread.h"

#include <dirent.h>
#include <errno.h>
#include <sys/ptrace.h>

#include "util/clock.h"
#include "util/proc.h"

/* From the request until the target runs again. */
#define RESUME_NS 4000

/* A thread that is running, chosen at random, or 0. A stop could make a waiting one fail. */
static pid_t find_runner(struct poker *poker, DIR *tasks)
{
	uint64_t runners = 0;
	pid_t chosen = 0;

	rewinddir(tasks);
	for (struct dirent *entry; (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && proc_stat(tid).state == 'R' && !random_below(&poker->random, ++runners))
			chosen = tid;
	}
	return chosen;
}

static bool goes_on(const struct poker *poker)
{
	return !__atomic_load_n(&poker->ends, __ATOMIC_RELAXED);
}

static void pass_time(const struct poker *poker, uint64_t ns)
{
	uint64_t end_ns = clock_now_ns() + ns;

	do {
		if (poker->cpu == CPU_ANY)
			usleep(1);
	} while (clock_now_ns() < end_ns && goes_on(poker));
}

static void *poke(void *context)
{
	struct poker *poker = context;
	AUTO_FREE char *path = xasprintf("/proc/%d/task", poker->pid);
	DIR *tasks = opendir(path);

	while (tasks && goes_on(poker)) {
		pid_t tid = 0;

		/* It spins, since waking a core takes longer than the time between two stops. */
		if (!__atomic_exchange_n(&poker->wanted, false, __ATOMIC_RELAXED)) {
			pass_time(poker, 0);
			continue;
		}
		pass_time(poker, RESUME_NS + random_below(&poker->random, 2 * poker->mean_ns + 1));
		while (goes_on(poker) && !(tid = find_runner(poker, tasks)))
			pass_time(poker, RESUME_NS);
		/* No thread can block this one. */
		if (tid && tgkill(poker->pid, tid, SIGSTOP))
			poker_again(poker);
	}
	if (tasks)
		closedir(tasks);
	return NULL;
}

struct error *poker_init(struct poker *poker, const struct tracee *tracee, double mean_ns)
{
	*poker = (struct poker){ tracee->pid, tracee->scheduling->cpus.helper, (uint64_t)mean_ns,
				 .random = { clock_now_ns() }, .wanted = true };

	pthread_attr_t attributes;
	cpu_set_t core;

	/* On the target's core, it would not get to move itself. */
	CPU_ZERO(&core);
	CPU_SET(poker->cpu == CPU_ANY ? tracee->scheduling->cpus.target : poker->cpu, &core);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(core), &core);

	int number = pthread_create(&poker->thread, &attributes, poke, poker);

	pthread_attr_destroy(&attributes);
	errno = number;
	if (!errno)
		return NULL;
	poker->pid = 0;
	return error_system("cannot start a thread");
}

void poker_again(struct poker *poker)
{
	__atomic_store_n(&poker->wanted, true, __ATOMIC_RELAXED);
}

void poker_deinit(struct poker *poker)
{
	if (!poker->pid)
		return;
	__atomic_store_n(&poker->ends, true, __ATOMIC_RELAXED);
	pthread_join(poker->thread, NULL);
	poker->pid = 0;
}

bool poker_sent(const struct event *event)
{
	siginfo_t info;

	return event->value == SIGSTOP && !ptrace(PTRACE_GETSIGINFO, event->tid, NULL, &info) &&
	       info.si_code == SI_TKILL && info.si_pid == getpid();
}
