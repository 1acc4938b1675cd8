#include "trial/rewind.h"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "ptrace/remote_call.h"
#include "util/proc.h"

/* The size of the buffer for vector registers, which is more than AMX or the longest SVE needs. */
#define MAX_VECTOR_BYTES 32768

static bool save_vectors(struct rewind_mark *mark, pid_t tid)
{
	static const int sets[] = { ARCH_VECTOR_REGSET, NT_PRFPREG };

	mark->vectors = xcalloc(1, MAX_VECTOR_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		struct iovec vector = { mark->vectors, MAX_VECTOR_BYTES };

		if (ptrace(PTRACE_GETREGSET, tid, sets[i], &vector))
			continue;
		mark->vector_set = sets[i];
		mark->vector_bytes = vector.iov_len;
		/* The SVE registers always fit, but older kernels claim the whole buffer for them.
		 */
		return vector.iov_len < MAX_VECTOR_BYTES || sets[i] == NT_ARM_SVE;
	}
	return false;
}

/* Injects brk(*@end), and stores the resulting program break in *@end. 0 only queries it. */
static struct error *move_heap_end(struct run *run, remote_addr *end)
{
	struct syscall call = { SYS_brk, .args = { *end } };

	TRY(remote_syscall(&run->tracee, run->tid, &call, "move the end of the target's heap"));
	*end = call.result;
	return NULL;
}

static bool save_state(struct rewind_mark *mark, struct run *run)
{
	struct error *error =
		move_heap_end(run, &mark->heap_end) ?: tracee_get_regs(run->tid, &mark->regs);
	bool saved = !error && save_vectors(mark, run->tid);

	error_free(error);
	mark->calls = run->calls;
	mark->steps_left = run->steps_left;
	return saved;
}

bool rewind_set_mark(struct rewind_mark *mark, struct run *run)
{
	if (!mark->vectors && !save_state(mark, run))
		return false;

	struct proc_stat stat = proc_stat(run->tid);

	mark->faults = stat.faults;
	return stat.state;
}

static bool follow_mmap(struct rewind_mark *mark, const struct event *event)
{
	const struct syscall *call = &event->syscall;

	if ((call->args[3] & ~(uint64_t)(MAP_NORESERVE | MAP_POPULATE)) !=
	    (MAP_PRIVATE | MAP_ANONYMOUS))
		return false;
	if (event->kind == EVENT_SYSCALL_EXIT && !syscall_failed(call->result))
		vec_push(&mark->mapped, call->result, call->result + page_ceil(call->args[1]));
	return true;
}

static bool follow_munmap(struct rewind_mark *mark, const struct event *event)
{
	const uint64_t *args = event->syscall.args;
	struct range range = { args[0], args[0] + page_ceil(args[1]) };

	vec_each(mapped, &mark->mapped) {
		if (range.start < mapped->start || range.end > mapped->end)
			continue;
		if (event->kind == EVENT_SYSCALL_EXIT && range.start == mapped->start &&
		    range.end == mapped->end)
			*mapped = mark->mapped.at[--mark->mapped.count];
		return true;
	}
	return false;
}

bool rewind_can_undo(struct rewind_mark *mark, const struct event *event)
{
	const struct syscall *call = &event->syscall;

	if (event->kind == EVENT_SIGNAL)
		return false;
	mark->layout_changed = true;
	if (call->number == SYS_mmap)
		return follow_mmap(mark, event);
	if (call->number == SYS_munmap)
		return follow_munmap(mark, event);
	if (call->number != SYS_brk)
		return false;
	mark->heap_moved = true;
	return !call->args[0] || call->args[0] >= mark->heap_end;
}

bool rewind_is_exact(const struct rewind_mark *mark, const struct run *run)
{
	return proc_stat(run->tid).faults == mark->faults;
}

struct error *rewind_to_mark(struct rewind_mark *mark, struct run *run, const struct layout *layout)
{
	run->grace_ns = 0;
	run_renew_deadline(run);
	if (mark->heap_moved)
		TRY(move_heap_end(run, &mark->heap_end));
	vec_each(range, &mark->mapped)
		TRY(remote_syscall(
			&run->tracee, run->tid,
			&(struct syscall){ SYS_munmap,
					   .args = { range->start, range->end - range->start } },
			"unmap memory in the target"));
	mark->mapped.count = 0;
	if (mark->layout_changed) {
		layout_deinit(&run->layout);
		layout_copy(&run->layout, layout);
	}
	if (ptrace(PTRACE_SETREGSET, run->tid, mark->vector_set,
		   &(struct iovec){ mark->vectors, mark->vector_bytes }))
		return error_system("cannot set the target's vector registers");
	run->in_call = true;
	run->calls = mark->calls;
	run->steps_left = mark->steps_left;
	return tracee_set_regs(run->tid, &mark->regs);
}

void rewind_deinit(struct rewind_mark *mark)
{
	free(mark->vectors);
	vec_free(&mark->mapped);
	*mark = (struct rewind_mark){ 0 };
}
