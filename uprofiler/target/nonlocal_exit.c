#include "target/nonlocal_exit.h"

#include "memmap/loaded_objects.h"
#include "ptrace/breakpoint.h"
#include "target/whole_run.h"

/* Limits the single-steps for longjmp() to reach the instruction that loads the stack pointer. */
#define MAX_STEPS 400
/* The most stack that longjmp() itself uses. Any other move of the stack pointer is the jump. */
#define MAX_JUMP_STACK_BYTES 8192
/* Two stack pointers that are further apart than this may be on different stacks. */
#define MAX_FRAMES_BYTES (128 << 10)

enum exit_action {
	EXIT_JUMP, /* loads a saved stack pointer, as longjmp() does */
	EXIT_UNWIND, /* its second argument is an exception's landing pad */
	EXIT_LANDING_PAD, /* where a catch block or a cleanup starts */
	EXIT_RECOVER, /* called by the Go frame that continues after a panic */
	EXIT_THREAD, /* ends the thread or the goroutine */
	EXIT_SWITCH, /* suspends the call, and runs another fiber on its thread */
	EXIT_PROCESS, /* exit(), which is watched only if the function is main() or its caller */
};

struct exit_kind {
	const char *symbol;
	enum exit_action action;
	const char *name; /* completes the warning "the call ends by ..." */
};

static const struct exit_kind exit_kinds[] = {
	{ "longjmp", EXIT_JUMP, "longjmp" },
	{ "_longjmp", EXIT_JUMP, "longjmp" },
	{ "siglongjmp", EXIT_JUMP, "longjmp" },
	{ "__longjmp_chk", EXIT_JUMP, "longjmp" },
	{ "setcontext", EXIT_JUMP, "setcontext" },
	{ "swapcontext", EXIT_SWITCH, NULL },
	{ "jump_fcontext", EXIT_SWITCH, NULL },
	{ "ontop_fcontext", EXIT_SWITCH, NULL },
	{ "_Unwind_SetIP", EXIT_UNWIND, NULL },
	{ "runtime.deferreturn", EXIT_RECOVER, "a panic" },
	{ "runtime.Goexit", EXIT_THREAD, "the end of its goroutine" },
	{ "pthread_exit", EXIT_THREAD, "the end of its thread" },
	{ "exit", EXIT_PROCESS, NULL },
};
static const struct exit_kind landing_pad = { NULL, EXIT_LANDING_PAD, "an exception" };

const struct nonlocal_exit *nonlocal_exit_find(const struct run *run, remote_addr address)
{
	vec_each(nonlocal_exit, &run->nonlocal_exits) {
		if (nonlocal_exit->address == address)
			return nonlocal_exit;
	}
	return NULL;
}

static void search_object(struct mapping_table_file *file, bool in_main)
{
	file->searched = true;
	vec_each(symbol, &file->object->symbols) {
		for (size_t i = 0; symbol->type == STT_FUNC && i < ARRAY_SIZE(exit_kinds); i++) {
			if (strcmp(symbol->name, exit_kinds[i].symbol) == 0 &&
			    (in_main || exit_kinds[i].action != EXIT_PROCESS))
				vec_push(&file->nonlocal_exits, symbol->address, &exit_kinds[i]);
		}
	}
}

static struct error *add_trap(struct run *run, remote_addr address, const struct exit_kind *kind)
{
	if (run_has_trap(run, address))
		return NULL;
	vec_push(&run->nonlocal_exits, address, kind);
	return breakpoint_arm(&run->tracee, address);
}

struct error *nonlocal_exit_watch(struct run *run)
{
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };
	struct target *target = run->target;

	if (run->nonlocal_exits_known || target->always_returns ||
	    is_whole_run(target->spec.function))
		return NULL;
	run->nonlocal_exits_known = true;
	TRY(loader_list(&run->tracee, run->tid, &target->mappings, true, &loaded));
	for (size_t i = 0; i < loaded.objects.count; i++) {
		struct mapping_table_file *file =
			&target->mappings.files.at[loaded.mappings.at[i] - MAPPING_FIRST_FILE];

		if (!file->searched)
			search_object(file, strcmp(target->spec.function, "main") == 0 ||
						    strcmp(target->spec.function,
							   "__libc_start_main") == 0);
		vec_each(nonlocal_exit, &file->nonlocal_exits)
			TRY(add_trap(run, nonlocal_exit->address + loaded.biases.at[i],
				     nonlocal_exit->kind));
	}
	return NULL;
}

struct error *nonlocal_exit_forget(struct run *run)
{
	vec_each(nonlocal_exit, &run->nonlocal_exits)
		TRY(breakpoint_disarm(&run->tracee, nonlocal_exit->address));
	run->nonlocal_exits.count = 0;
	run->nonlocal_exits_known = false;
	return NULL;
}

/*
 * Sets *@left if a longjmp() leaves the measured call. The C library mangles the addresses in a
 * jmp_buf, so this single-steps until the stack pointer shows where the jump goes.
 */
static struct error *follow_jump(struct run *run, const struct event *event, bool *left)
{
	struct tracee *tracee = &run->tracee;
	struct stopwatch stopwatch = tracee->stopwatch;
	remote_addr from = arch_sp(&event->regs), buffer = arch_argument(&event->regs, 0);
	remote_addr entry_sp = arch_sp(&run->entry);
	struct regs regs = event->regs;

	TRY(run_step_past(run, event));
	/* A jmp_buf in one of this call's own frames keeps the jump inside the call. */
	if (from <= buffer && buffer < entry_sp && entry_sp - from < MAX_FRAMES_BYTES)
		return NULL;
	for (int step = 0; step < MAX_STEPS &&
			   tracee_task(tracee, event->tid)->wait_status.kind == WAIT_STATUS_NONE;
	     step++) {
		TRY(tracee_get_regs(event->tid, &regs));
		if (from - arch_sp(&regs) > MAX_JUMP_STACK_BYTES ||
		    breakpoint_is_armed(tracee, arch_pc(&regs)))
			break;
		TRY(breakpoint_step(tracee, event->tid));
	}
	tracee->stopwatch = stopwatch;
	*left = arch_sp(&regs) != from && run_is_outside_call(run, arch_sp(&regs));
	return NULL;
}

static bool is_measured(const struct run *run)
{
	return run->calls >= run->wanted_call && run->calls <= run_last_call(run);
}

/* Sets *@left if the thread is leaving the measured call, and otherwise steps it onward. */
static struct error *check_exit(struct run *run, const struct event *event,
				const struct exit_kind *kind, bool *left)
{
	struct return_site caller;

	switch (kind->action) {
	case EXIT_JUMP:
		return follow_jump(run, event, left);
	case EXIT_UNWIND:
		TRY(add_trap(run, arch_argument(&event->regs, 1), &landing_pad));
		break;
	case EXIT_LANDING_PAD:
		*left = run_is_outside_call(run, arch_sp(&event->regs));
		break;
	case EXIT_RECOVER:
		TRY(run_find_caller(run, event, &caller));
		*left = run_is_outside_call(run, caller.sp);
		break;
	case EXIT_SWITCH:
		if (is_measured(run))
			run->target->fiber_switch = kind->symbol;
		/* On arm64 swapcontext() ends in setcontext(), which then is no exit. */
		vec_each(other, &run->nonlocal_exits) {
			if (other->kind->symbol && strcmp(other->kind->symbol, "setcontext") == 0)
				TRY(breakpoint_disarm(&run->tracee, other->address));
		}
		/* One switch is enough for the warning, and a stop at each would slow the call. */
		return breakpoint_disarm(&run->tracee, event->address);
	case EXIT_THREAD:
	case EXIT_PROCESS:
		*left = true;
		break;
	}
	return *left ? NULL : run_step_past(run, event);
}

struct error *nonlocal_exit_follow(struct run *run, const struct event *event)
{
	const struct exit_kind *kind = nonlocal_exit_find(run, event->address)->kind;
	bool left = false;

	if (!run_is_calling_thread(run, event))
		return run_step_past(run, event);
	TRY(check_exit(run, event, kind, &left));
	if (!left)
		return NULL;
	run->in_call = false;
	run->target->saw_nonlocal_exit = true;
	if (is_measured(run))
		run->target->nonlocal_exit_name = kind->name;
	return NULL;
}
