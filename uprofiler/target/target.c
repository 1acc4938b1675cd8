#include "target/target.h"

#include <math.h>

#include "process/front_end.h"
#include "process/watchdog.h"
#include "ptrace/attach.h"
#include "util/proc.h"

/* From here on, bbprof runs as a child of the process that the user has started. */
static struct error *init_running(struct target *target)
{
	pid_t pid = target->spec.pid;

	TRY(attach_check(pid));
	TRY(front_end_split());
	TRY(mapping_table_init_running(&target->mappings, pid));
	target->program.path =
		xstrdup(mapping_table_object(&target->mappings, MAPPING_PROGRAM)->path);
	target->spec.program = target->program.path;
	target->counter = time_counter_calibrate();
	return scheduling_init_beside(&target->scheduling, proc_stat(pid).cpu);
}

struct error *target_init(struct target *target, const struct target_spec *spec)
{
	target->spec = *spec;
	if (spec->pid)
		return init_running(target);
	TRY(program_init(&target->program, spec->program, spec->args, spec->startup));
	if (!object_is_script(target->program.path))
		TRY(mapping_table_init(&target->mappings, target->program.path));
	TRY(program_check_traceable(&target->program));
	target->scheduling.cpus.threads = spec->thread_cpus;
	if (spec->passthrough)
		return scheduling_init_passthrough(&target->scheduling, spec->cpu);
	TRY(watchdog_start());
	TRY(scheduling_init(&target->scheduling, spec->cpu, spec->helper_cpu));
	target->inherited = descriptors_to_inherit();
	TRY(streams_init(&target->streams, &target->scheduling.cpus.inherited));
	target->counter = time_counter_calibrate();
	return NULL;
}

void target_deinit(struct target *target)
{
	watchdog_stop();
	vec_free(&target->inherited);
	streams_deinit(&target->streams);
	scheduling_deinit(&target->scheduling);
	vec_free(&target->location.match.entries);
	mapping_table_deinit(&target->mappings);
	program_deinit(&target->program);
}

const struct object *target_program(const struct target *target)
{
	const struct object *program = mapping_table_object(&target->mappings, MAPPING_PROGRAM);

	return program && (target->location.known || !program->calls_exec) ? program : NULL;
}

double target_overhead_ns(const struct target *target, const struct stopwatch *stopwatch)
{
	return target->counter.ns_per_tick *
	       ((double)stopwatch->trap_stops * target->latency.trap_ticks +
		(double)stopwatch->syscall_stops * target->latency.syscall_ticks);
}

double target_elapsed_ns(const struct target *target, const struct stopwatch *stopwatch)
{
	return fmax((double)stopwatch->ticks * target->counter.ns_per_tick -
			    target_overhead_ns(target, stopwatch),
		    target->counter.resolution_ns);
}
