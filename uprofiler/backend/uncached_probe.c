#include "backend/uncached_probe.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "arch/flush_check.h"
#include "insn.h"
#include "platform/module_client.h"
#include "platform/topology.h"
#include "ptrace/tracee.h"
#include "util/clock.h"
#include "util/file.h"

/* Returns the best time of 1000 dependent loads from @zero, which must hold 0. */
static uint64_t load_ticks(const volatile uint64_t *zero)
{
	uint64_t best = UINT64_MAX;

	for (int round = 0; round < 8; round++) {
		uint64_t start = insn_counter(), at = 0;

		for (int i = 0; i < 1000; i++)
			at = zero[at];
		best = MIN(best, insn_counter() - start);
	}
	return MAX(best, 1U);
}

/* Times loads from @page before and after a stop, in which the tracer makes it non-cacheable. */
__attribute__((noreturn)) static void child_main(pid_t parent, uint64_t *page,
						 volatile struct probe *probe)
{
	uint64_t cached = load_ticks(page);

	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	if (getppid() != parent || ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		_exit(1);
	raise(SIGTRAP);
	probe->penalty = (double)load_ticks(page) / (double)cached;
	probe->atomics = ATOMICS_FAULT;
	probe->atomics = insn_try_atomics(page) ? ATOMICS_WORK : ATOMICS_NEVER_SUCCEED;
	_exit(0);
}

static struct error *run_child(int module_fd, int cpu, uint64_t *page, struct probe *probe)
{
	CLEANUP(tracee_deinit) struct tracee child = { 0 };
	struct kprofiler_range range = { (uintptr_t)page, page_bytes(),
					 .mapping = KPROFILER_MAP_READ | KPROFILER_MAP_WRITE };
	pid_t parent = getpid(), pid = fork();
	struct wait_status wait_status;

	if (!pid && cpu != CPU_ANY)
		cpus_pin(0, cpu);
	if (!pid)
		child_main(parent, page, probe);
	if (pid < 0)
		return error_system("cannot start a process");
	tracee_init(&child, pid, TRACEE_OWNED, NULL);
	child.deadline_ns = clock_now_ns() + 60 * NS_PER_S;
	TRY(tracee_wait(&child, &pid, &wait_status));
	if (child.reaped)
		return error_new(STATUS_MACHINE, "run \"bbprof doctor\"", "cannot trace a process");
	TRY(module_uncache(module_fd, pid, &range, 1));
	tracee_resume(&child);
	/* The child either exits, or stops because an atomic access faulted. */
	TRY(tracee_wait(&child, &pid, &wait_status));
	return module_restore(module_fd, NULL, 0);
}

bool probe_traps_bus_locks(const char *flags, const char *cmdline)
{
	return strstr(flags, " bus_lock_detect") && !strstr(cmdline, "split_lock_detect=off");
}

/* Probes @cpu, or with CPU_ANY a core of the calling thread. */
static struct error *probe_core(int module_fd, int cpu, struct probe *probe)
{
	const int prot = PROT_READ | PROT_WRITE;
	void *page = mmap(NULL, page_bytes(), prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct probe *shared = mmap(NULL, sizeof(*shared), prot, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED || shared == MAP_FAILED)
		abort();

	struct error *error = run_child(module_fd, cpu, page, shared);
	AUTO_FREE char *cpuinfo = file_read("/proc/cpuinfo");
	AUTO_FREE char *cmdline = file_read("/proc/cmdline");

	*probe = *shared;
	if (probe->atomics == ATOMICS_WORK &&
	    probe_traps_bus_locks(file_field(cpuinfo, "flags") ?: "", cmdline ?: ""))
		probe->atomics = ATOMICS_TRAP;
	munmap(shared, sizeof(*shared));
	munmap(page, page_bytes());
	return error;
}

struct error *probe_uncached(int module_fd, const struct cpus *cpus, struct probe *probe)
{
	cpu_set_t set;

	CPU_OR(&set, &cpus->inherited, &cpus->threads);
	CPU_SET(cpus->target, &set);
	set = cores_one_of_each_type(&set);

	cpu_list types AUTO_VEC = cpus_list(&set);

	*probe = (struct probe){ INFINITY, ATOMICS_WORK };
	vec_each(cpu, &types) {
		struct probe one;

		TRY(probe_core(module_fd, types.count > 1 ? *cpu : CPU_ANY, &one));
		probe->penalty = fmin(probe->penalty, one.penalty);
		probe->atomics = probe->atomics ?: one.atomics;
	}
	return NULL;
}

struct error *probe_check_effect(const struct probe *probe)
{
	if (probe->penalty >= CACHE_MIN_PENALTY || cache_is_emulated())
		return NULL;
	return error_new(STATUS_MACHINE,
			 "a hypervisor may be overriding the attribute; use --backend evict",
			 "non-cacheable pages are no slower here (loads take %.1f times as long)",
			 probe->penalty);
}

struct error *probe_check_atomics(const struct probe *probe)
{
	static const char *const effects[] = {
		[ATOMICS_FAULT] = "fault, so a futex in such a page can crash the kernel",
		[ATOMICS_NEVER_SUCCEED] = "never succeed, so a program that uses them hangs",
		[ATOMICS_TRAP] = "trap into the kernel, which inflates the impact of their pages "
				 "or ends the program",
	};

	if (probe->atomics == ATOMICS_WORK)
		return NULL;
	return error_new(
		STATUS_MACHINE,
		strcmp(ARCH_NAME, "x86_64") == 0 ?
			"use --backend evict, or boot with split_lock_detect=off" :
			"use --backend evict, unless the program has one thread and no locks",
		"atomic accesses to non-cacheable pages %s", effects[probe->atomics]);
}
