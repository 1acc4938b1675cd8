#include "target/nonlocal_exit.h"

#include "memmap/loader.h"
#include "ptrace/breakpoint.h"

/* For longjmp to reach the instruction that loads the stack pointer, and the stack that it uses. */
#define MAX_STEPS 400
#define MAX_JUMP_STACK_BYTES 8192
#define MAX_FRAMES_BYTES (128 << 10)

enum way_kind {
	WAY_JUMP,
	WAY_UNWIND, /* its second argument is where the stack will be unwound to */
	WAY_LANDING, /* such a place */
	WAY_RESUME, /* called by the frame that goes on */
	WAY_END,
	WAY_END_OF_MAIN,
};

struct exit_kind {
	const char *symbol;
	enum way_kind kind;
	const char *name;
};

static const struct exit_kind ways[] = {
	{ "longjmp", WAY_JUMP, "longjmp" },
	{ "_longjmp", WAY_JUMP, "longjmp" },
	{ "siglongjmp", WAY_JUMP, "longjmp" },
	{ "__longjmp_chk", WAY_JUMP, "longjmp" },
	{ "setcontext", WAY_JUMP, "setcontext" },
	{ "_Unwind_SetIP", WAY_UNWIND, NULL },
	{ "runtime.deferreturn", WAY_RESUME, "a panic" },
	{ "runtime.Goexit", WAY_END, "the end of its goroutine" },
	{ "pthread_exit", WAY_END, "the end of its thread" },
	{ "exit", WAY_END_OF_MAIN, NULL },
};
static const struct exit_kind landing = { NULL, WAY_LANDING, "an exception" };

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
		for (size_t i = 0; symbol->type == STT_FUNC && i < ARRAY_SIZE(ways); i++) {
			if (strcmp(symbol->name, ways[i].symbol) == 0 &&
			    (in_main || ways[i].kind != WAY_END_OF_MAIN))
				vec_push(&file->nonlocal_exits, symbol->address, &ways[i]);
		}
	}
}

static struct error *add(struct run *run, remote_addr address, const struct exit_kind *way)
{
	if (run_has_trap(run, address))
		return NULL;
	vec_push(&run->nonlocal_exits, address, way);
	return breakpoint_arm(&run->tracee, address);
}

struct error *nonlocal_exit_watch(struct run *run)
{
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };
	struct target *target = run->target;

	if (run->nonlocal_exits_known || target->always_returns)
		return NULL;
	run->nonlocal_exits_known = true;
	TRY(loader_list(&run->tracee, run->tid, &target->mappings, true, &loaded));
	for (size_t i = 0; i < loaded.objects.count; i++) {
		struct mapping_table_file *file =
			&target->mappings.files.at[loaded.mappings.at[i] - MAPPING_FIRST_FILE];

		if (!file->searched)
			search_object(file, strcmp(target->spec.function, "main") == 0);
		vec_each(nonlocal_exit, &file->nonlocal_exits)
			TRY(add(run, nonlocal_exit->address + loaded.biases.at[i],
				nonlocal_exit->way));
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

/* The C library hides where it will jump, so this steps until the stack pointer shows it. */
static struct error *follow_jump(struct run *run, const struct event *event, bool *left)
{
	struct tracee *tracee = &run->tracee;
	struct stopwatch stopwatch = tracee->stopwatch;
	remote_addr from = arch_sp(&event->regs), buffer = arch_argument(&event->regs, 0);
	remote_addr entry_sp = arch_sp(&run->entry);
	struct regs regs = event->regs;

	TRY(run_step_past(run, event));
	/* Such a buffer lies in a frame of this call, and not between two stacks. */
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
	*left = arch_sp(&regs) != from && run_is_outside(run, arch_sp(&regs));
	return NULL;
}

static struct error *judge(struct run *run, const struct event *event, const struct exit_kind *way,
			   bool *left)
{
	struct return_site caller;

	switch (way->kind) {
	case WAY_JUMP:
		return follow_jump(run, event, left);
	case WAY_UNWIND:
		TRY(add(run, arch_argument(&event->regs, 1), &landing));
		break;
	case WAY_LANDING:
		*left = run_is_outside(run, arch_sp(&event->regs));
		break;
	case WAY_RESUME:
		TRY(run_find_caller(run, event, &caller));
		*left = run_is_outside(run, caller.sp);
		break;
	case WAY_END:
	case WAY_END_OF_MAIN:
		*left = true;
		break;
	}
	return *left ? NULL : run_step_past(run, event);
}

struct error *nonlocal_exit_follow(struct run *run, const struct event *event)
{
	const struct exit_kind *way = nonlocal_exit_find(run, event->address)->way;
	bool left = false;

	if (!run_owns(run, event))
		return run_step_past(run, event);
	TRY(judge(run, event, way, &left));
	if (!left)
		return NULL;
	run->in_call = false;
	run->target->escaped = true;
	if (run->calls >= run->wanted_call && run->calls <= run_last_call(run))
		run->target->way_out = way->name;
	return NULL;
}
