#include "trial/access_sampler.h"

#include <sys/mman.h>
#include <sys/ptrace.h>

#include "ptrace/breakpoint.h"
#include "ptrace/interrupt_thread.h"
#include "util/clock.h"

/* A stop tends to come right after a slow access, and the next such may be a loop away. */
#define STEPS 12

/* Linux has these since 5.3 and 5.13. */
#define SYSEMU_SINGLESTEP 32
#define GET_RSEQ_CONFIGURATION 0x420f

struct lookout {
	struct trial *trial;
	const struct access_sampler_spec *plan;
	uint32_t *counts;
	struct tracee probe;
	struct interrupt_thread interrupt_thread;
	uint64_t *stops;
	VEC(uint32_t) seen; /* at this stop */
};

static void lookout_deinit(struct lookout *lookout)
{
	interrupt_thread_deinit(&lookout->interrupt_thread);
	tracee_deinit(&lookout->probe);
	vec_free(&lookout->seen);
}

static struct error *unmap(struct tracee *probe, remote_addr start, remote_addr end)
{
	struct syscall call = { SYS_munmap, .args = { start, end - start } };

	return start < end ? remote_syscall(probe, probe->pid, &call, "empty the probe") : NULL;
}

static struct error *make_probe(struct run *run, struct tracee *probe)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	uint64_t rseq[3] = { 0 };
	remote_addr from = 0;

	/* Copies of the descriptors would keep a pipe open that the call closes. */
	TRY(remote_clone(&run->tracee, run->tid, CLONE_FILES, probe));
	TRY(maps_read(&maps, probe->pid, MAPS_BRIEF));
	/* The kernel writes there whenever the probe gets the core. */
	ptrace(GET_RSEQ_CONFIGURATION, probe->pid, sizeof(rseq), rseq);

	remote_addr kept = page_floor(rseq[0]);

	vec_each(vma, &maps.vmas) {
		bool stays = ((vma->prot & PROT_EXEC) && !vma->shared) ||
			     strncmp(vma->path, "[v", 2) == 0;
		bool last = vma + 1 == maps.vmas.at + maps.vmas.count;

		if (kept >= vma->range.start && kept < vma->range.end && !stays) {
			TRY(unmap(probe, from, kept));
			from = kept + page_bytes();
		}
		/* One call takes a whole stretch of mappings. */
		if ((stays || last) && vma > maps.vmas.at)
			TRY(unmap(probe, from, stays ? vma[-1].range.end : vma->range.end));
		if (stays)
			from = vma->range.end;
	}
	return NULL;
}

static void note(struct lookout *lookout, remote_addr address)
{
	const struct trial *trial = lookout->trial;
	struct page_cursor page = footprint_cursor(
		trial->footprint, &trial->run.layout,
		(struct range){ page_floor(address), page_floor(address) + page_bytes() });

	if (!page_cursor_next(&page))
		return;
	vec_each(seen, &lookout->seen) {
		if (*seen == page.index)
			return;
	}
	vec_push(&lookout->seen, page.index);
	lookout->counts[page.index]++;
}

/* Notes what the next instruction would access. *@ordinary is false for a system call. */
static struct error *try_in_probe(struct lookout *lookout, const struct regs *regs, bool *ordinary)
{
	struct tracee *probe = &lookout->probe;
	struct regs copy = *regs;
	pid_t pid = probe->pid;
	struct wait_status wait_status;
	siginfo_t info;

	arch_set_pc(&copy, arch_pc(regs));
	TRY(tracee_set_regs(pid, &copy));
	tracee_resume_task(probe, pid, SYSEMU_SINGLESTEP);
	TRY(tracee_wait(probe, &pid, &wait_status));
	*ordinary = wait_status.kind == WAIT_STATUS_SIGNAL;
	if (*ordinary && wait_status.value == SIGSEGV &&
	    !ptrace(PTRACE_GETSIGINFO, pid, NULL, &info))
		note(lookout, (remote_addr)info.si_addr);
	return NULL;
}

static struct error *look(struct lookout *lookout, pid_t tid)
{
	struct tracee *tracee = &lookout->trial->run.tracee;

	lookout->seen.count = 0;
	lookout->probe.deadline_ns = tracee->deadline_ns;
	for (int step = 0;
	     step < STEPS && tracee_task(tracee, tid)->wait_status.kind == WAIT_STATUS_NONE;
	     step++) {
		struct regs regs;
		bool ordinary;

		TRY(tracee_get_regs(tid, &regs));
		if (arch_in_syscall(&regs) || breakpoint_is_armed(tracee, arch_pc(&regs)))
			break;
		note(lookout, arch_pc(&regs));
		TRY(try_in_probe(lookout, &regs, &ordinary));
		if (!ordinary)
			break;
		TRY(breakpoint_step_at_once(tracee, tid));
	}
	return NULL;
}

static struct error *on_event(void *context, const struct event *event,
			      UNUSED const struct syscall_ranges *reach)
{
	struct lookout *lookout = context;
	struct run *run = &lookout->trial->run;
	uint64_t start_ns = clock_now_ns();

	if (event->kind != EVENT_SIGNAL || !interrupt_thread_sent(event))
		return NULL;
	tracee_task(&run->tracee, event->tid)->signal = 0;
	if (run->in_call)
		TRY(look(lookout, event->tid));
	run_extend_deadline(run, 2 * (clock_now_ns() - start_ns));
	if (++*lookout->stops < 4 * lookout->plan->stops && start_ns < lookout->plan->deadline_ns)
		interrupt_thread_rearm(&lookout->interrupt_thread);
	return NULL;
}

struct error *access_sampler_count(struct trial *trial, const struct access_sampler_spec *plan,
				   uint32_t *counts, uint64_t *stops)
{
	CLEANUP(lookout_deinit) struct lookout lookout = { trial, plan, counts, .stops = stops };
	struct run *run = &trial->run;

	TRY(make_probe(run, &lookout.probe));
	TRY(trial_prepare(trial));
	/* With one core, the poker needs its turn. */
	if (run->target->scheduling.cpus.helper == CPU_ANY)
		scheduling_demote(&run->target->scheduling, run->tid);
	run->tracee.watch_syscalls = true;
	TRY(interrupt_thread_init(&lookout.interrupt_thread, &run->tracee,
				  plan->call_ns / (double)plan->stops));
	return trial_call(trial, &(struct run_observer){ on_event, &lookout });
}
