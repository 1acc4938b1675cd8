#include "target/real_run.h"

#include <sys/wait.h>

#include "process/terminal.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define MAX_SLEEP_NS (200 * NS_PER_MS)

/*
 * Stops protecting the real run, so that run_deinit() kills it, and warns of files that may be left
 * half written. Returns @error.
 */
static struct error *give_up(struct run *run, struct error *error)
{
	const struct target_spec *spec = &run->target->spec;
	AUTO_FREE char *files = descriptors_being_written(run->tracee.pid);
	AUTO_FREE char *message =
		xasprintf("%s is killed while it is writing %s", spec->program, files ?: "");

	if (files && run->tracee.is_real)
		spec->warn(message, "these files may be incomplete");
	run->tracee.is_real = false;
	return error;
}

static void warn_of_waiting(const struct run *run, const char *hint)
{
	const struct target_spec *spec = &run->target->spec;
	AUTO_FREE char *message = xasprintf(
		"waiting for %s to end, so that its work is not left half done", spec->program);

	spec->warn(message, hint);
}

/* Polls the process, and returns whether it has ended. Sets *@stop_signal if it has stopped. */
static bool take_status(struct run *run, int *stop_signal)
{
	int status = 0;
	pid_t got = waitpid(run->tracee.pid, &status, WNOHANG | WUNTRACED | __WALL);

	*stop_signal = got > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
	if (!got || *stop_signal)
		return false;
	run->tracee.reaped = true;
	run->end = WIFSIGNALED(status) ?
			   (struct event){ EVENT_KILLED, .value = WTERMSIG(status) } :
			   (struct event){ EVENT_EXITED, .value = WEXITSTATUS(status) };
	return true;
}

/*
 * Returns whether the program is blocked reading standard input whose writer a signal has killed.
 * Without bbprof, the same signal would have killed the program.
 */
static bool waits_for_cut_input(const struct run *run)
{
	AUTO_FREE char *reading = xasprintf("%d 0x0 ", SYS_read);
	AUTO_FREE char *call = run->target->streams.input_cut ?
				       file_read("/proc/%d/syscall", run->tracee.pid) :
				       NULL;

	return call && text_starts_with(call, reading);
}

/* Returns whether the timeout applies. The default one does not apply to the real run. */
static bool may_time_out(const struct run *run)
{
	return run->target->spec.timeout_given || !run->tracee.is_real;
}

static struct error *await_end(struct run *run)
{
	struct tracee *tracee = &run->tracee;
	bool warned_of_signal = false, warned_of_time = false;

	for (int stop_signal; !take_status(run, &stop_signal);) {
		bool late = clock_now_ns() >= tracee->deadline_ns;
		struct error *error = signals_check_second();

		if (error)
			return give_up(run, error);
		/* Ctrl-Z has stopped the program, which has the terminal. Stop bbprof too. */
		if (stop_signal == SIGTSTP && terminal_pass(tracee->pid, getpgrp())) {
			raise(SIGTSTP);
			kill(-tracee->pid, SIGCONT);
		}
		if (stop_signal == SIGTTIN || stop_signal == SIGTTOU) {
			error = event_give_terminal(tracee);
			if (error)
				return give_up(run, error);
			if (stop_signal == SIGTTIN)
				run->target->spec.warn(
					"the program's real run is reading from the terminal",
					"type its input, and end it with Ctrl-D");
		}
		if (late && may_time_out(run))
			return give_up(run, run_explain_timeout(run, tracee_timed_out()));
		if (signals_await_child(MAX_SLEEP_NS))
			continue;
		if (waits_for_cut_input(run))
			kill(-tracee->pid, signals_interrupted());
		else if (signals_interrupted() && !warned_of_signal)
			warn_of_waiting(run, "a second Ctrl-C kills it");
		else if (late && !warned_of_time)
			warn_of_waiting(run, "if it never ends, press Ctrl-C twice, and next time "
					     "give --then kill");
		warned_of_signal |= signals_interrupted() != 0;
		warned_of_time |= late;
		if (tracee->on_idle)
			tracee->on_idle(tracee->idle_context);
	}
	return NULL;
}

/*
 * Takes back the real-time priority, and the pinning unless the user chose the core. After the
 * detach nothing demotes new threads, and at real-time priority on one core they could starve.
 */
static void release_cores(const struct run *run)
{
	const struct scheduling *scheduling = &run->target->scheduling;

	vec_each(task, &run->tracee.tasks) {
		cpu_set_t cpus;
		bool is_pinned = !sched_getaffinity(task->tid, sizeof(cpus), &cpus) &&
				 CPU_COUNT(&cpus) == 1 && CPU_ISSET(scheduling->cpus.target, &cpus);

		if (is_pinned && run->target->spec.cpu == CPU_ANY)
			scheduling_release(scheduling, task->tid);
		else
			scheduling_demote(scheduling, task->tid);
	}
}

struct error *finish_run(struct run *run)
{
	uint64_t deadline_ns = run->tracee.deadline_ns;

	run->in_call = false;
	run->tracee.is_ending = true;

	release_cores(run);

	struct error *error = run_detach(run, may_time_out(run) ? deadline_ns : UINT64_MAX);

	if (error)
		return give_up(run, error);
	run->tracee.deadline_ns = deadline_ns;
	error = run->end.kind == EVENT_NONE ? await_end(run) : NULL;
	terminal_pass(run->tracee.pid, getpgrp());
	TRY(error);
	/* Processes that the program leaves running must not be killed. */
	tracee_release_group(&run->tracee);
	return run->end.kind == EVENT_KILLED ? run_explain_end(run, &run->end) : NULL;
}
