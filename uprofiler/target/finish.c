#include "target/finish.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "process/terminal.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define IDLE_NS (200 * NS_PER_MS)

/* Tells the user what may be left half written. The process is killed with the run. */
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

static void tell_of_waiting(const struct run *run, const char *hint)
{
	const struct target_spec *spec = &run->target->spec;
	AUTO_FREE char *message =
		xasprintf("waiting for %s to end, so that its work is whole", spec->program);

	spec->warn(message, hint);
}

/* Returns whether the process has ended. */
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

/* Whether it waits for input that a signal has cut short. A plain run would have died with it. */
static bool waits_for_cut_input(const struct run *run)
{
	AUTO_FREE char *reading = xasprintf("%d 0x0 ", SYS_read);
	AUTO_FREE char *call = run->target->streams.input_cut ?
				       file_read("/proc/%d/syscall", run->tracee.pid) :
				       NULL;

	return call && text_starts_with(call, reading);
}

/* The default timeout does not apply to the real run. */
static bool may_time_out(const struct run *run)
{
	return run->target->spec.timeout_given || !run->tracee.is_real;
}

static struct error *await_end(struct run *run)
{
	struct tracee *tracee = &run->tracee;
	bool told_of_signal = false, told_of_time = false;

	for (int stop_signal; !take_status(run, &stop_signal);) {
		bool late = clock_now_ns() >= tracee->deadline_ns;
		struct error *error = signals_check_second();

		if (error)
			return give_up(run, error);
		/* Ctrl-Z has reached it, since it has the terminal. Then bbprof stops too. */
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
		if (signals_await_child(IDLE_NS))
			continue;
		if (waits_for_cut_input(run))
			kill(-tracee->pid, signals_interrupted());
		else if (signals_interrupted() && !told_of_signal)
			tell_of_waiting(run, "a second Ctrl-C kills it");
		else if (late && !told_of_time)
			tell_of_waiting(run, "if it never ends, press Ctrl-C twice, and next time "
					     "give --then kill");
		told_of_signal |= signals_interrupted() != 0;
		told_of_time |= late;
		if (tracee->on_idle)
			tracee->on_idle(tracee->idle_context);
	}
	return NULL;
}

/* Nobody will demote its new threads, and at real-time priority on one core they could starve. */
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
	/* What the program leaves running is its own affair. */
	tracee_release_group(&run->tracee);
	return run->end.kind == EVENT_KILLED ? run_explain_end(run, &run->end) : NULL;
}
