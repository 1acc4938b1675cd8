#include "commands/functions/launch.h"

#include "memmap/loaded_objects.h"
#include "ptrace/breakpoint.h"
#include "target/start_run.h"
#include "util/file.h"

struct error *launch_real_run(struct run *run, struct target *target)
{
	scheduling_make_passthrough(&target->scheduling, CPU_ANY);
	return start_process(run, target, RUN_REAL,
			     target->spec.show_output ? OUTPUT_SHOW : OUTPUT_DISCARD, 1);
}

static struct error *run_to_entry_point(struct run *run, const char *path)
{
	struct tracee *tracee = &run->tracee;
	struct event event;

	mapping_table_deinit(&run->target->mappings);
	TRY(mapping_table_init(&run->target->mappings, path));
	TRY(loader_entry_point(tracee, &tracee->scratch));
	TRY(breakpoint_arm(tracee, tracee->scratch));
	TRY(run_to_breakpoint(run, NULL, &event));
	run->tid = event.tid;
	return breakpoint_disarm(tracee, tracee->scratch);
}

/* Replaces the message of @error, which speaks of a function, if the run has ended or timed out. */
static struct error *explain_failure(const struct run *run, struct error *error, bool is_wrapper)
{
	const char *program = run->target->spec.program;

	if (!run->end.kind && error->cause != CAUSE_TIMEOUT)
		return error;
	error_free(error);
	if (is_wrapper)
		return error_new(STATUS_USAGE,
				 "have it start the program with exec, or name the program itself",
				 "%s is a script or wrapper, and has started no program by exec",
				 program);
	return error_new(STATUS_FAILED,
			 "check that it works on its own; --show-output shows what it prints",
			 "%s did not get past the loading of its libraries", program);
}

struct error *launch_reach_program(struct run *run)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", run->tracee.pid);

	for (;;) {
		AUTO_FREE char *path = realpath(link, NULL);
		bool is_wrapper = object_is_wrapper(path ?: "");
		/* If a wrapper has entered a mount namespace, the path may mean another file. */
		bool is_same = path && file_is_same(path, link);
		struct event event;

		layout_deinit(&run->layout);
		run->layout = (struct layout){ .mappings = &run->target->mappings };
		run->replaced = false;
		run_renew_deadline(run);

		struct error *error = is_wrapper ? run_to_breakpoint(run, NULL, &event) :
						   run_to_entry_point(run, is_same ? path : link);

		if (!error || !run->replaced)
			return error ? explain_failure(run, error, is_wrapper) : NULL;
		error_free(error);
	}
}
