#include "live/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "memmap/maps.h"
#include "platform/capability.h"
#include "ptrace/tracee.h"
#include "util/clock.h"
#include "util/proc.h"

/* The probe's only page of its own. Programs have nothing here, and it fits 39-bit addresses. */
#define CODE_ADDRESS 0x1ff0000000ULL
/* The probe stops for a timer at this interval of its CPU time, which bounds an endless loop. */
#define TICK_NS (10 * NS_PER_MS)
#define STACK_PAGES 3
#define MAX_REGSET_BYTES 1024
/* A replay ends after this many inner calls have returned to the call's own return address. */
#define MAX_INNER_RETURNS 200

void checkpoint_init(struct checkpoint *checkpoint, pid_t tid, const address_list *pages)
{
	static const int sets[] = { ARCH_CALL_REGSETS };

	*checkpoint = (struct checkpoint){ .contents = xcalloc(STACK_PAGES + pages->count,
							       page_bytes()) };
	arch_get_regs(tid, &checkpoint->regs);
	arch_set_pc(&checkpoint->regs, arch_pc(&checkpoint->regs));
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		struct iovec set = { xcalloc(1, MAX_REGSET_BYTES), MAX_REGSET_BYTES };

		ptrace(PTRACE_GETREGSET, tid, sets[i], &set);
		vec_push(&checkpoint->regsets, sets[i], set.iov_base, set.iov_len);
	}
	for (size_t i = 0; i < STACK_PAGES + pages->count; i++) {
		remote_addr page = i < STACK_PAGES ? page_floor(arch_sp(&checkpoint->regs)) +
							     i * page_bytes() :
						     pages->at[i - STACK_PAGES];

		if (proc_read_memory(tid, page,
				     checkpoint->contents + checkpoint->pages.count * page_bytes(),
				     page_bytes()))
			vec_push(&checkpoint->pages, page);
	}
}

void checkpoint_deinit(struct checkpoint *checkpoint)
{
	vec_each(set, &checkpoint->regsets)
		free(set->data);
	vec_free(&checkpoint->regsets);
	vec_free(&checkpoint->pages);
	free(checkpoint->contents);
}

static struct error *probe_failed(void)
{
	return error_system("cannot run the process that finds the call's pages");
}

/*
 * Returns the signal at which the probe has stopped, or 0 if it is gone. This does not use SIGCHLD,
 * which the tracer thread needs.
 */
static int await_stop(const struct replay *replay)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(replay->pid, &status, 0)) < 0 || !WIFSTOPPED(status))
		return 0;
	return WSTOPSIG(status);
}

/* Makes the probe run @call with the instructions at @pc. Returns false if that fails. */
static bool run_syscall_at(const struct replay *replay, remote_addr pc, struct syscall call)
{
	struct regs regs = replay->initial;
	int signal = 0;

	arch_set_pc(&regs, pc);
	arch_set_syscall(&regs, &call);
	if (!arch_set_regs(replay->pid, &regs))
		return false;
	/* The timer may stop it on the way. */
	while (signal != SIGTRAP) {
		if (ptrace(PTRACE_CONT, replay->pid, NULL, NULL) ||
		    !(signal = await_stop(replay)) || signal == SIGSEGV || signal == SIGILL)
			return false;
	}
	return arch_get_regs(replay->pid, &regs) && !syscall_failed(arch_syscall_result(&regs));
}

static bool map_page(const struct replay *replay, remote_addr pc, remote_addr page,
		     const void *contents, size_t bytes)
{
	struct syscall map = { SYS_mmap,
			       .args = { page, page_bytes(), PROT_READ | PROT_WRITE | PROT_EXEC,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1 } };

	return run_syscall_at(replay, pc, map) &&
	       pwrite(replay->memory, contents, bytes, (off_t)page) == (ssize_t)bytes;
}

/* Unmaps everything but the probe's own page, and mappings that munmap() refuses. */
static struct error *empty_probe(const struct replay *replay)
{
	CLEANUP(maps_deinit) struct maps maps;

	TRY(maps_read(&maps, replay->pid, MAPS_BRIEF));
	vec_each(vma, &maps.vmas) {
		struct range parts[] = {
			{ vma->range.start, MIN(vma->range.end, CODE_ADDRESS) },
			{ MAX(vma->range.start, CODE_ADDRESS + page_bytes()), vma->range.end },
		};

		for (struct range *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
			struct syscall call = { SYS_munmap,
						.args = { part->start, part->end - part->start } };

			/* CONFIG_MSEAL_SYSTEM_MAPPINGS seals the kernel's own, such as [vdso]. */
			if (part->start < part->end &&
			    !run_syscall_at(replay, CODE_ADDRESS, call) && vma->path[0] != '[')
				return probe_failed();
		}
	}
	return NULL;
}

/* Executes bbprof again, only because a new image has no threads and no rseq area. It never runs.
 */
static void become_probe(cap_t caps, pid_t parent)
{
	struct timeval tick = { 0, TICK_NS / NS_PER_US };
	sigset_t others;

	sigfillset(&others);
	sigdelset(&others, SIGTRAP);
	sigdelset(&others, SIGVTALRM);
	sigprocmask(SIG_SETMASK, &others, NULL);
	if (capability_become(caps) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent &&
	    !setitimer(ITIMER_VIRTUAL, &(struct itimerval){ tick, tick }, NULL) &&
	    !ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		execl("/proc/self/exe", "bbprof", "--version", NULL);
	_exit(STATUS_FAILED);
}

struct error *replay_init(struct replay *replay)
{
	const size_t bytes = sizeof(arch_syscall_then_trap);
	cap_t caps = capability_of_user();
	pid_t parent = getpid(), pid = fork();

	if (!pid)
		become_probe(caps, parent);
	cap_free(caps);
	if (pid < 0)
		return probe_failed();
	*replay = (struct replay){ pid, .memory = -1 };

	AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);

	/* With PTRACE_O_EXITKILL, the copied code can never run without its tracer. */
	if (await_stop(replay) != SIGTRAP ||
	    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD) ||
	    !arch_get_regs(pid, &replay->initial) ||
	    (replay->memory = open(path, O_RDWR | O_CLOEXEC)) < 0)
		return probe_failed();

	remote_addr pc = arch_pc(&replay->initial);

	TRY(tracee_write(&(struct tracee){ pid, .memory = replay->memory }, pc,
			 arch_syscall_then_trap, bytes));
	return map_page(replay, pc, CODE_ADDRESS, arch_syscall_then_trap, bytes) ? NULL :
										   probe_failed();
}

void replay_deinit(struct replay *replay)
{
	if (!replay->pid)
		return;
	kill(replay->pid, SIGKILL);
	while (await_stop(replay))
		;
	cleanup_close(&replay->memory);
	replay->pid = 0;
}

struct replay_state {
	const struct replay *replay;
	const struct replay_spec *spec;
	const struct checkpoint *checkpoint;
	touch_list *touches;
	unsigned char at_site[ARCH_TRAP_BYTES]; /* the code that the trap at the return replaces */
	unsigned int inner_returns;
};

/*
 * Gives the probe the page at @address, and lets it try again with @regs. A page that cannot be
 * read, such as a device's or the vDSO's data, is zeroes and does not count.
 */
static bool supply_page(struct replay_state *state, remote_addr address, const struct regs *regs)
{
	const struct checkpoint *checkpoint = state->checkpoint;
	remote_addr page = page_floor(address), site = state->spec->site.pc;
	AUTO_FREE char *contents = xcalloc(1, page_bytes());
	size_t saved = 0;

	while (saved < checkpoint->pages.count && checkpoint->pages.at[saved] != page)
		saved++;
	if (saved < checkpoint->pages.count)
		memcpy(contents, checkpoint->contents + saved * page_bytes(), page_bytes());
	if (saved < checkpoint->pages.count ||
	    proc_read_memory(state->spec->source, page, contents, page_bytes()))
		vec_push(state->touches, address, arch_pc(regs));
	if (page == page_floor(site)) {
		memcpy(state->at_site, contents + (site - page), ARCH_TRAP_BYTES);
		memcpy(contents + (site - page), arch_trap, ARCH_TRAP_BYTES);
	}
	return page && map_page(state->replay, CODE_ADDRESS, page, contents, page_bytes()) &&
	       arch_set_regs(state->replay->pid, regs);
}

/* Steps an inner call over the trap at the return address. Returns false at the call's own return.
 */
static bool pass_inner_return(struct replay_state *state, struct regs *regs)
{
	const struct replay *replay = state->replay;
	struct return_site site = state->spec->site;

	if (arch_trap_address(regs) != site.pc || arch_sp(regs) >= site.sp ||
	    state->inner_returns++ == MAX_INNER_RETURNS)
		return false;
	arch_set_pc(regs, site.pc);
	return pwrite(replay->memory, state->at_site, ARCH_TRAP_BYTES, (off_t)site.pc) > 0 &&
	       arch_set_regs(replay->pid, regs) &&
	       !ptrace(REQUEST_SYSEMU_SINGLESTEP, replay->pid, NULL, NULL) &&
	       await_stop(replay) == SIGTRAP &&
	       pwrite(replay->memory, arch_trap, ARCH_TRAP_BYTES, (off_t)site.pc) > 0;
}

struct error *replay_run(struct replay *replay, const struct replay_spec *spec,
			 const struct checkpoint *checkpoint, touch_list *touches,
			 bool *reached_syscall)
{
	struct replay_state state = { replay, spec, checkpoint, .touches = touches };
	uint64_t ticks_left = 2 + spec->max_cpu_ns / TICK_NS;
	size_t faults_left = spec->max_pages;
	bool goes_on = true;

	TRY(empty_probe(replay));
	if (!arch_set_regs(replay->pid, &checkpoint->regs))
		return probe_failed();
	vec_each(set, &checkpoint->regsets)
		ptrace(PTRACE_SETREGSET, replay->pid, set->set,
		       &(struct iovec){ set->data, set->bytes });
	while (goes_on) {
		int signal =
			ptrace(REQUEST_SYSEMU, replay->pid, NULL, NULL) ? 0 : await_stop(replay);
		struct regs regs;
		siginfo_t info;

		if (!signal || !arch_get_regs(replay->pid, &regs) ||
		    ptrace(PTRACE_GETSIGINFO, replay->pid, NULL, &info))
			return probe_failed();
		*reached_syscall |= signal == (SIGTRAP | 0x80);
		if (signal == SIGSEGV)
			goes_on = faults_left-- &&
				  supply_page(&state, arch_fault_address(&info), &regs);
		else if (signal == SIGTRAP)
			goes_on = pass_inner_return(&state, &regs);
		else
			goes_on = signal == SIGVTALRM && --ticks_left;
	}
	return NULL;
}
