#include "ptrace/launch.h"

#include "ptrace/event_loop.h"

/* Returns the environment of @program, with the variables that fix the heap unless it has them. */
static char **fixed_heap_environment(const struct program *program)
{
	struct program copy = { 0 };

	vec_each(variable, &program->environment)
		vec_push(&copy.environment, *variable);
	program_set_variable(&copy, "MALLOC_MMAP_MAX_=0", false);
	program_set_variable(&copy, "MALLOC_TRIM_THRESHOLD_=68719476736", false);
	return copy.environment.at;
}

static struct error *await_exec(struct tracee *tracee, const struct spawn *spawn)
{
	struct event event;

	do {
		TRY(event_next(tracee, &event));
	} while (event.kind == EVENT_SIGNAL);
	if (event.kind == EVENT_EXEC)
		return tracee_open_memory(tracee);
	TRY(spawn_check(spawn));
	return error_new(STATUS_USAGE, "check that it runs on its own",
			 "%s ended while it was being started", spawn->path);
}

struct error *launch_traced(const struct program *program, enum launch_layout layout,
			    enum ownership ownership, const struct scheduling *scheduling,
			    const int fds[3], uint64_t deadline_ns, struct tracee *tracee)
{
	CLEANUP(spawn_deinit) struct spawn spawn = { 0 };
	bool is_owned = ownership == TRACEE_OWNED;
	/* Ctrl-C is for bbprof, which then saves its results and ends the target. */
	struct spawn_spec spec = { { fds[0], fds[1], fds[2] },
				   .own_group = is_owned,
				   .fixed_addresses = layout != LAYOUT_NATURAL,
				   .small_pages = layout == LAYOUT_FIXED_SMALL_PAGES,
				   .replaces_caller = !is_owned };
	AUTO_FREE char **environment =
		spec.fixed_addresses ? fixed_heap_environment(program) : NULL;
	struct program launched = *program;

	launched.environment.at = environment ?: program->environment.at;
	TRY(signals_check());

	struct error *error = spawn_init(&spawn, &launched, &spec);

	if (spawn.pid)
		tracee_init(tracee, spawn.pid, ownership, scheduling);
	TRY(error);
	tracee_own_group(tracee);
	tracee->deadline_ns = deadline_ns;
	TRY(tracee_seize(tracee));
	scheduling_place_target(scheduling, tracee->pid);
	spawn_release(&spawn);
	return await_exec(tracee, &spawn);
}
