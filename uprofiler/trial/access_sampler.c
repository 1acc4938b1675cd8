#include "trial/access_sampler.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/ptrace.h>

#include "ptrace/breakpoint.h"
#include "ptrace/sampling_interrupts.h"
#include "util/clock.h"

/*
 * Instructions stepped at each stop. A stop tends to land right after a slow access, and the next
 * slow access may be a whole loop iteration away.
 */
#define STEPS_PER_SAMPLE 12
/* The rseq area of glibc is at most this many bytes from the thread pointer. */
#define MAX_RSEQ_DISTANCE 4096U

struct access_sampler {
	struct trial *trial;
	const struct access_sampler_spec *spec;
	access_list *accesses;
	struct tracee probe;
	struct interrupt_thread interrupter;
	uint64_t *stops;
	VEC(uint32_t) seen; /* indexes of the pages already counted at this stop */
};

static void access_sampler_deinit(struct access_sampler *sampler)
{
	interrupt_thread_deinit(&sampler->interrupter);
	tracee_deinit(&sampler->probe);
	vec_free(&sampler->seen);
}

static struct error *unmap(struct tracee *probe, remote_addr start, remote_addr end)
{
	struct syscall call = { SYS_munmap, .args = { start, end - start } };

	return start < end ? remote_syscall(probe, probe->pid, &call,
					    "unmap memory in a fork of the target") :
			     NULL;
}

/* Returns pages that include the thread's rseq area, if it has one. */
static struct range rseq_pages(pid_t tid)
{
	errno = 0;

	struct range area = tracee_rseq_area(tid);

	if (errno != EIO)
		return (struct range){ page_floor(area.start), page_ceil(area.end) };

	/* Linux before 5.13 does not tell, but glibc keeps the area near the thread pointer. */
	remote_addr pointer = arch_thread_pointer(tid);

	return (struct range){ page_floor(pointer - MIN(pointer, MAX_RSEQ_DISTANCE)),
			       page_ceil(pointer + MAX_RSEQ_DISTANCE) };
}

/* Unmaps what lies in @range but not in @kept. */
static struct error *unmap_except(struct tracee *probe, struct range range, struct range kept)
{
	TRY(unmap(probe, range.start, MIN(range.end, kept.start)));
	return unmap(probe, MAX(range.start, kept.end), range.end);
}

/*
 * Forks @run, and unmaps all but its private code, the kernel's own pages, sealed mappings, shadow
 * stacks and the rseq area.
 */
static struct error *make_probe(struct run *run, struct tracee *probe)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct range stretch = { 0 };

	/* Copies of the descriptors would keep a pipe open that the call closes. */
	TRY(remote_clone(&run->tracee, run->tid, CLONE_FILES, probe));
	TRY(maps_read(&maps, probe->pid, MAPS_DETAILS));

	/* The rseq area must stay, since the kernel writes to it when it schedules the probe. */
	struct range rseq = rseq_pages(probe->pid);

	/* One munmap() removes a whole stretch of adjacent mappings. */
	vec_each(vma, &maps.vmas) {
		if (((vma->prot & PROT_EXEC) && !vma->shared) || strncmp(vma->path, "[v", 2) == 0 ||
		    vma->sealed || vma->is_shadow_stack) {
			TRY(unmap_except(probe, stretch, rseq));
			stretch.start = vma->range.end;
		}
		stretch.end = vma->range.end;
	}
	return unmap_except(probe, stretch, rseq);
}

static void count_access(struct access_sampler *sampler, remote_addr address)
{
	const struct trial *trial = sampler->trial;
	struct page_cursor page = footprint_cursor(
		trial->footprint, &trial->run.layout,
		(struct range){ page_floor(address), page_floor(address) + page_bytes() });

	if (!page_cursor_next(&page))
		return;
	vec_each(seen, &sampler->seen) {
		if (*seen == page.index)
			return;
	}
	vec_push(&sampler->seen, page.index);
	vec_push(sampler->accesses, page.index, address - page_floor(address));
}

/*
 * Runs one instruction in the probe, and counts the page that it faults on. *@ordinary is false if
 * the instruction is a system call.
 */
static struct error *try_in_probe(struct access_sampler *sampler, const struct regs *regs,
				  bool *ordinary)
{
	struct tracee *probe = &sampler->probe;
	struct regs copy = *regs;
	pid_t pid = probe->pid;
	struct wait_status wait_status;
	siginfo_t info;

	arch_set_pc(&copy, arch_pc(regs));
	TRY(tracee_set_regs(pid, &copy));
	tracee_resume_task(probe, pid, REQUEST_SYSEMU_SINGLESTEP);
	TRY(tracee_wait(probe, &pid, &wait_status));
	*ordinary = wait_status.kind == WAIT_STATUS_SIGNAL;
	if (*ordinary && wait_status.value == SIGSEGV &&
	    !ptrace(PTRACE_GETSIGINFO, pid, NULL, &info))
		count_access(sampler, arch_fault_address(&info));
	return NULL;
}

static struct error *take_sample(struct access_sampler *sampler, pid_t tid)
{
	struct tracee *tracee = &sampler->trial->run.tracee;

	sampler->seen.count = 0;
	sampler->probe.deadline_ns = tracee->deadline_ns;
	for (int step = 0; step < STEPS_PER_SAMPLE &&
			   tracee_task(tracee, tid)->wait_status.kind == WAIT_STATUS_NONE;
	     step++) {
		struct regs regs;
		bool ordinary;

		TRY(tracee_get_regs(tid, &regs));
		if (arch_in_syscall(&regs) || breakpoint_is_armed(tracee, arch_pc(&regs)))
			break;
		count_access(sampler, arch_pc(&regs));
		TRY(try_in_probe(sampler, &regs, &ordinary));
		if (!ordinary)
			break;
		TRY(breakpoint_step_unmasked(tracee, tid));
	}
	return NULL;
}

static struct error *on_event(void *context, const struct event *event,
			      UNUSED const struct syscall_ranges *affected)
{
	struct access_sampler *sampler = context;
	struct run *run = &sampler->trial->run;
	uint64_t start_ns = clock_now_ns();

	if (event->kind != EVENT_SIGNAL || !interrupt_thread_sent(event))
		return NULL;
	tracee_task(&run->tracee, event->tid)->signal = 0;
	if (run->in_call)
		TRY(take_sample(sampler, event->tid));
	run_extend_deadline(run, 2 * (clock_now_ns() - start_ns));
	if (++*sampler->stops < 4 * sampler->spec->stops && start_ns < sampler->spec->deadline_ns)
		interrupt_thread_rearm(&sampler->interrupter);
	return NULL;
}

struct error *access_sampler_count(struct trial *trial, const struct access_sampler_spec *spec,
				   access_list *accesses, uint64_t *stops)
{
	CLEANUP(access_sampler_deinit)
	struct access_sampler sampler = { trial, spec, accesses, .stops = stops };
	struct run *run = &trial->run;

	TRY(make_probe(run, &sampler.probe));
	TRY(trial_prepare(trial));
	/* With only one core, the interrupt thread must be able to preempt the target. */
	if (run->target->scheduling.cpus.helper == CPU_ANY)
		scheduling_demote(&run->target->scheduling, run->tid);
	run->tracee.watch_syscalls = true;
	TRY(interrupt_thread_init(&sampler.interrupter, &run->tracee,
				  spec->call_ns / (double)spec->stops));
	return trial_call(trial, &(struct run_observer){ on_event, &sampler });
}
