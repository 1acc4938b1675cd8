#include "target/start_run.h"

#include <ctype.h>
#include <sys/auxv.h>

#include "memmap/loaded_objects.h"
#include "ptrace/breakpoint.h"
#include "target/resolve_ifunc.h"
#include "target/whole_run.h"
#include "util/clock.h"
#include "util/file.h"

REMOTE_BLOB(resolve, "uprofiler/target/resolve_ifunc.payload.bin")

/* Calls the IFUNC resolver at *@function in the target, and replaces it with the result. */
static struct error *call_resolver(struct run *run, remote_addr *function)
{
	struct resolve_job job = { *function, .capabilities = getauxval(AT_HWCAP) };
	struct payload payload;

	TRY(remote_load(&run->tracee, run->tid, resolve_blob(), sizeof(job), &payload));
	TRY(tracee_write(&run->tracee, payload.data, &job, sizeof(job)));
	TRY(remote_call(&run->tracee, run->tid, payload));
	TRY(tracee_read(&run->tracee, payload.data, &job, sizeof(job)));
	*function = job.function;
	return remote_unload(&run->tracee, run->tid, payload);
}

/*
 * Waits for the loader to call the IFUNC resolver, and stores the result in *@function. bbprof
 * cannot call the resolver itself before its library has been relocated.
 */
static struct error *await_resolver(struct run *run, remote_addr *function)
{
	struct regs regs;

	TRY(run_to_entry(run, NULL));
	TRY(run_to_return(run, NULL));
	TRY(tracee_get_regs(run->tid, &regs));
	*function = arch_syscall_result(&regs);
	run->calls = 0;
	return NULL;
}

struct error *start_find_entries(struct run *run, const char *name, struct location *location,
				 struct loaded_objects *loaded, entry_list *entries)
{
	bool only_program = location->known && location->mapping == MAPPING_PROGRAM;

	loaded_objects_deinit(loaded);
	TRY(loader_list(&run->tracee, run->tid, &run->target->mappings, !only_program, loaded));
	if (!location->known) {
		if (is_whole_run(name))
			vec_push(&location->match.entries, loaded->objects.at[0]->entry);
		else
			TRY(lookup_function(loaded->objects.at, loaded->objects.count, name,
					    &location->match));
		location->mapping = loaded->mappings.at[location->match.index];
		location->known = true;
	}
	for (size_t i = 0; i < loaded->objects.count; i++) {
		if (loaded->mappings.at[i] != location->mapping)
			continue;
		vec_each(entry, &location->match.entries)
			vec_push(entries, *entry + loaded->biases.at[i]);
		if (entries == &run->entries)
			run->bias = loaded->biases.at[i];
		return NULL;
	}
	return error_because(CAUSE_ABSENT,
			     error_new(STATUS_FAILED, "make the program do the same in every run",
				       "the library with \"%s\" was not loaded again", name));
}

struct error *start_locate(struct run *run, const char *name, struct location *location,
			   entry_list *entries)
{
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };

	TRY(start_find_entries(run, name, location, &loaded, entries));
	return location->match.indirect ? call_resolver(run, entries->at) : NULL;
}

static struct error *locate_function(struct run *run, struct loaded_objects *loaded, bool relocated)
{
	struct target *target = run->target;

	TRY(start_find_entries(run, target->spec.function, &target->location, loaded,
			       &run->entries));
	if (!target->location.match.indirect)
		return NULL;
	return relocated ? call_resolver(run, run->entries.at) :
			   await_resolver(run, run->entries.at);
}

static bool may_load_more(const struct loaded_objects *loaded)
{
	vec_each(object, &loaded->objects) {
		if ((*object)->calls_dlopen)
			return true;
	}
	return false;
}

/*
 * Runs on, and looks for the function again whenever the loader has added a library. Takes
 * ownership of @not_found, and returns it if the program ends or execs first.
 */
static struct error *await_function(struct run *run, struct loaded_objects *loaded,
				    struct error *not_found)
{
	remote_addr hook = may_load_more(loaded) ? loaded->hook : 0;
	struct error *error = hook ? breakpoint_arm(&run->tracee, hook) : NULL;
	size_t seen = loaded->objects.count;
	struct event event;

	while (!error && !(error = run_to_breakpoint(run, NULL, &event))) {
		run->tid = event.tid;
		loaded_objects_deinit(loaded);
		error = loader_list(&run->tracee, run->tid, &run->target->mappings, true, loaded);

		bool grew = loaded->objects.count > seen;

		seen = loaded->objects.count;
		if (!error && grew) {
			error_free(not_found);
			not_found = breakpoint_disarm(&run->tracee, hook) ?:
					    locate_function(run, loaded, false);
			run->hook = not_found ? 0 : hook;
			if (!not_found || not_found->cause != CAUSE_ABSENT)
				return not_found;
		}
		error = error ?: breakpoint_step_over(&run->tracee, run->tid, hook);
	}
	/* The sandbox may be the reason why the function was never loaded. */
	if (error->cause == CAUSE_INTERRUPTED || error->cause == CAUSE_EFFECT ||
	    (run->tracee.sandbox && run->tracee.sandbox->diverged && run->end.value)) {
		error_free(not_found);
		return error;
	}
	if (error->cause != CAUSE_EXITED)
		not_found = error_reword(not_found, "%s, and before it was loaded, %s",
					 not_found->message, error->message);
	error_free(error);
	return not_found;
}

/* Runs to the program's ELF entry point, and finds the function there or after a dlopen(). */
static struct error *search_program(struct run *run)
{
	const struct object *program =
		mapping_table_object(&run->target->mappings, MAPPING_PROGRAM);
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };
	struct tracee *tracee = &run->tracee;
	struct event event;

	tracee->watch_syscalls = true;
	TRY(loader_entry_point(tracee, &tracee->scratch));
	TRY(breakpoint_arm(tracee, tracee->scratch));
	TRY(run_to_breakpoint(run, NULL, &event));
	TRY(breakpoint_disarm(tracee, tracee->scratch));
	run->tid = event.tid;

	struct error *error = locate_function(run, &loaded, program->has_interpreter);

	if (!error || error->cause != CAUSE_ABSENT ||
	    (!program->calls_exec && !may_load_more(&loaded)))
		return error;
	return await_function(run, &loaded, error);
}

/* Runs a wrapper until it execs or exits, and then fails with CAUSE_ABSENT. */
static struct error *skip_wrapper(struct run *run)
{
	struct event event;
	struct error *error = run_to_breakpoint(run, NULL, &event);

	if (!error || error->cause != CAUSE_EXITED)
		return error;
	error_free(error);

	const char *function = run->target->spec.function;
	AUTO_FREE char *which =
		is_whole_run(function) ? NULL : xasprintf(" that has \"%s\"", function);

	return error_because(
		CAUSE_ABSENT,
		error_new(STATUS_USAGE,
			  "have it start the program with exec, or name the program itself",
			  "%s is a script or wrapper, and ended without starting, by exec, a "
			  "program%s",
			  run->target->spec.program, which ?: " to measure"));
}

/* Looks for the function in the image that the run has just exec'd, after @execs earlier ones. */
static struct error *search_image(struct run *run, unsigned int execs)
{
	struct target *target = run->target;
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", run->tracee.pid);

	if (target->location.known)
		return execs < target->location.execs ? skip_wrapper(run) : search_program(run);

	target->location.execs = execs;
	if (execs || !target->mappings.files.count ||
	    (is_whole_run(target->spec.function) && object_is_wrapper(target->program.path))) {
		AUTO_FREE char *path = realpath(link, NULL);

		/*
		 * Shells and other wrappers have a main() and a C library too, but no user means
		 * those.
		 */
		if (object_is_wrapper(path ?: ""))
			return skip_wrapper(run);
		mapping_table_deinit(&target->mappings);
		/* In a mount namespace that a wrapper has entered, the path may mean another file.
		 */
		TRY(mapping_table_init(&target->mappings,
				       path && file_is_same(path, link) ? path : link));
	}
	return search_program(run);
}

struct error *start_process(struct run *run, struct target *target, enum run_kind kind,
			    enum output output, uint64_t wanted_call)
{
	int fds[3] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };

	*run = (struct run){ .target = target,
			     .wanted_call = wanted_call,
			     .steps_left = RUN_NO_LIMIT };
	if (!target->spec.passthrough)
		TRY(streams_start_run(&target->streams, output, kind == RUN_REAL, fds));
	descriptors_rewind(&target->inherited);
	TRY(launch_traced(&target->program, target->spec.layout,
			  target->spec.passthrough ? TRACEE_HANDED_OVER : TRACEE_OWNED,
			  &target->scheduling, fds, clock_now_ns() + target->spec.timeout_ns,
			  &run->tracee));
	if (kind == RUN_EXTRA || kind == RUN_UNDECIDED)
		run->tracee.sandbox = sandbox_new(&target->inherited);
	/* A run that gets different input from the real run cannot become the real run. */
	if (run->tracee.sandbox)
		run->tracee.sandbox->diverged = target->streams.real_run_only;
	run->tracee.may_become_real = kind == RUN_UNDECIDED;
	run->tracee.is_real = kind == RUN_REAL;
	return NULL;
}

/* Changes the hint of @error if the function that was not found may be meant as an argument. */
static struct error *suspect_argument(const struct target *target, struct error *error)
{
	const char *word = target->spec.function;

	if (*target->spec.args || target->location.known || is_whole_run(word))
		return error;
	if (!access(word, F_OK) || (isdigit((unsigned char)*word) && strncmp(word, "0x", 2) != 0))
		return error_hint(error, "put the program's arguments after --, as in \"%s -- %s\"",
				  target->spec.program, word);
	if (!error->hint || strchr(error->hint, '?'))
		return error;

	AUTO_FREE char *hint = xstrdup(error->hint);

	return error_hint(error, "%s; arguments for the program go after --", hint);
}

struct error *start_run(struct run *run, struct target *target, enum run_kind kind,
			enum output output, uint64_t wanted_call)
{
	TRY(start_process(run, target, kind, output, wanted_call));
	for (unsigned int execs = 0;; execs++) {
		layout_deinit(&run->layout);
		run->layout = (struct layout){ .mappings = &target->mappings };
		run->tracee.watch_syscalls = run->replaced = false;

		struct error *error = search_image(run, execs);

		if (!error || error->cause != CAUSE_ABSENT) {
			/* A tracee that follows forks cannot be detached, so it must be one to
			 * kill. */
			run->tracee.follows_forks =
				target->follows_forks &&
				(kind == RUN_EXTRA || kind == RUN_PLAIN || target->spec.then_kill);
			return error;
		}
		if (!run->replaced)
			return suspect_argument(target, error);
		error_free(error);
	}
}
