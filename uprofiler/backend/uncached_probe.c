#include "backend/uncached_probe.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "arch/flush_check.h"
#include "insn.h"
#include "platform/module_client.h"
#include "ptrace/tracee.h"
#include "util/clock.h"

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
__attribute__((noreturn)) static void child_main(pid_t parent, uint64_t *page, bool with_atomics,
						 volatile struct probe *probe)
{
	uint64_t cached = load_ticks(page);

	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	if (getppid() != parent || ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		_exit(1);
	raise(SIGTRAP);
	probe->penalty = (double)load_ticks(page) / (double)cached;
	probe->atomics = ATOMICS_FAULT;
	probe->atomics =
		!with_atomics || insn_try_atomics(page) ? ATOMICS_WORK : ATOMICS_NEVER_SUCCEED;
	_exit(0);
}

static struct error *run_child(int module_fd, uint64_t *page, bool with_atomics,
			       struct probe *probe)
{
	CLEANUP(tracee_deinit) struct tracee child = { 0 };
	struct kprofiler_range range = { (uintptr_t)page, page_bytes(),
					 .mapping = KPROFILER_MAP_READ | KPROFILER_MAP_WRITE };
	pid_t parent = getpid(), pid = fork();
	struct wait_status wait_status;

	if (!pid)
		child_main(parent, page, with_atomics, probe);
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

struct error *probe_uncached(int module_fd, bool with_atomics, struct probe *probe)
{
	const int prot = PROT_READ | PROT_WRITE;
	void *page = mmap(NULL, page_bytes(), prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct probe *shared = mmap(NULL, sizeof(*shared), prot, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED || shared == MAP_FAILED)
		abort();

	struct error *error = run_child(module_fd, page, with_atomics, shared);

	*probe = *shared;
	munmap(shared, sizeof(*shared));
	munmap(page, page_bytes());
	return error;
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
