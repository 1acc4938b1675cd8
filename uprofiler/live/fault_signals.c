#include "live/fault_signals.h"

#include "live/live.h"
#include "util/proc.h"

struct exchange {
	struct live *live;
	int signal;
	bool restores;
};

void fault_signals_note_masks(struct fault_signals *signals, const struct tracee *tracee)
{
	vec_each(task, &tracee->tasks)
		vec_push(&signals->masks, task->tid, proc_status_mask(task->tid, "SigBlk"));
}

/* Reads or restores one handler, with rt_sigaction(). */
static struct error *exchange_handler(void *context, pid_t tid)
{
	const struct exchange *exchange = context;
	struct tracee *tracee = &exchange->live->run->tracee;
	struct sigtrap *handler = &exchange->live->signals.handlers[exchange->signal];
	struct syscall call = { SYS_rt_sigaction,
				.args = { exchange->signal, 0, 0, sizeof(handler->mask) } };
	struct sigtrap overwritten;
	struct regs regs;

	TRY(tracee_get_regs(tid, &regs));

	remote_addr spare = remote_spare_stack(&regs);

	/* A call that is being restarted may keep its timeout there. */
	TRY(tracee_read(tracee, spare, &overwritten, sizeof(overwritten)));
	TRY(tracee_write(tracee, spare, handler, sizeof(*handler)));
	call.args[exchange->restores ? 1 : 2] = spare;
	TRY(remote_syscall(tracee, tid, &call, "keep the target's signal handlers"));
	TRY(tracee_read(tracee, spare, handler, sizeof(*handler)));
	return tracee_write(tracee, spare, &overwritten, sizeof(overwritten));
}

struct error *fault_signals_save_handlers(struct live *live, pid_t tid)
{
	static const int raised[] = { SIGTRAP, SIGILL, SIGBUS, SIGSEGV };

	if (live->signals.has_handlers)
		return NULL;

	uint64_t caught = proc_status_mask(tid, "SigCgt");

	live->signals.has_handlers = true;
	for (size_t i = 0; i < ARRAY_SIZE(raised); i++) {
		if (caught & SIGNAL_BIT(raised[i]))
			TRY(live_inject(live, tid, exchange_handler,
					&(struct exchange){ live, raised[i], false }));
	}
	return NULL;
}

/*
 * Returns whether the thread blocked the signal @bit before the kernel unblocked it. The kernel
 * does not say, so this looks for the rest of @mask among the masks that were noted.
 */
static bool was_blocked(const struct fault_signals *signals, pid_t tid, uint64_t mask, uint64_t bit)
{
	const struct noted_mask *best = NULL;

	vec_each(noted, &signals->masks) {
		if ((noted->mask & ~bit) == mask && (!best || noted->tid == tid))
			best = noted;
	}
	return best ? best->mask & bit : sigtrap_mask_was_full(mask);
}

struct error *fault_signals_restore(struct live *live, pid_t tid, int signal)
{
	uint64_t mask = tracee_mask(tid), bit = SIGNAL_BIT(signal);
	bool lost_handler = signal <= SIGSEGV && live->signals.handlers[signal].handler &&
			    !proc_catches_signal(tid, signal);

	if (lost_handler)
		TRY(live_inject(live, tid, exchange_handler,
				&(struct exchange){ live, signal, true }));
	if (lost_handler || was_blocked(&live->signals, tid, mask, bit))
		tracee_set_mask(tid, mask | bit);
	return NULL;
}

void fault_signals_deinit(struct fault_signals *signals)
{
	vec_free(&signals->masks);
}
