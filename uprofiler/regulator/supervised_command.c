#include "regulator/supervised_command.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/console.h"
#include "util/proc.h"

#define POLL_NS (10 * NS_PER_MS)
#define PAUSE_POLL_NS (50 * NS_PER_US)
/* At the end, a pausable command gets this long to finish its files, and then to obey SIGTERM. */
#define WRITING_GRACE_NS (10 * NS_PER_S)
#define TERMINATION_GRACE_NS (2 * NS_PER_S)

void supervised_command_init(struct supervised_command *supervised, const char *option,
			     const char *command, const struct startup_env *startup,
			     bool show_output)
{
	*supervised = (struct supervised_command){
		option,
		{ "-c", (char *)command },
		.child = { "/bin/sh", supervised->args, startup,
			   .output = show_output ? CHILD_OUTPUT_TO_ERRORS : CHILD_OUTPUT_DROPPED },
	};
}

/* Returns whether no thread can run another instruction of the command's before it is resumed. */
static bool is_stopped(const struct ptrace_throttle *throttle)
{
	vec_each(task, &throttle->tracee.tasks) {
		if (task->stopped || task->in_syscall || task->restarted.return_pc)
			continue;

		char state = proc_stat(task->tid).state;

		if (state == 'R' || state == 'S')
			return false;
	}
	return true;
}

/* Stops or resumes the command as the caller wants, and returns how long to sleep at most. */
static uint64_t follow_pause(struct supervised_command_page *page, struct ptrace_throttle *throttle)
{
	if (!page->wants_pause) {
		ptrace_throttle_resume(throttle);
		page->is_paused = false;
		return POLL_NS;
	}
	ptrace_throttle_stop(throttle);
	page->is_paused = is_stopped(throttle);
	return page->is_paused ? NS_PER_S : PAUSE_POLL_NS;
}

/* Returns the files that one of the command's processes has open for writing, or NULL. */
static char *files_being_written(const struct ptrace_throttle *throttle)
{
	char *files = NULL;

	vec_each(task, &throttle->tracee.tasks)
		files = files ?: descriptors_being_written(task->tid);
	return files;
}

PRINTF_LIKE(2) static void warn(const char *hint, const char *format, ...)
{
	AUTO_FREE char *message = XASPRINTF_ARGS(format);

	console_print_notice(message, hint);
}

/* Lets the command finish the files that it is writing, and then asks it to terminate. */
static void end_gently(const struct supervised_command *supervised,
		       struct ptrace_throttle *throttle)
{
	AUTO_FREE char *files = files_being_written(throttle);

	ptrace_throttle_resume(throttle);
	if (files && !supervised->page->is_interrupted)
		warn("Ctrl-C ends the wait",
		     "waiting up to 10 s for the command of --%s, which is writing %s",
		     supervised->option, files);
	for (uint64_t end_ns = clock_now_ns() + WRITING_GRACE_NS;
	     files && clock_now_ns() < end_ns && !supervised->page->is_interrupted;) {
		if (!ptrace_throttle_serve(throttle))
			signals_await_child(POLL_NS);
		free(files);
		files = files_being_written(throttle);
	}
	/* A process closes its files just before it reports its exit. */
	signals_await_child(POLL_NS);
	ptrace_throttle_serve(throttle);
	if (throttle->tracee.tasks.count)
		warn("any work that it had left is not done",
		     "the command of --%s is still running, and gets SIGTERM%s%s",
		     supervised->option, files ? " while it is writing " : "", files ?: "");
	ptrace_throttle_signal(throttle, SIGTERM);
	for (uint64_t end_ns = clock_now_ns() + TERMINATION_GRACE_NS;
	     throttle->tracee.tasks.count && clock_now_ns() < end_ns;) {
		if (!ptrace_throttle_serve(throttle))
			signals_await_child(POLL_NS);
	}
}

static struct error *run_unregulated(const struct supervised_command *supervised)
{
	CLEANUP(child_deinit) struct child child = { 0 };
	CLEANUP(ptrace_throttle_deinit) struct ptrace_throttle throttle = { 0 };
	struct supervised_command_page *page = supervised->page;

	sched_setaffinity(0, sizeof(cpu_set_t), supervised->child.cpus);
	while (page->wants_pause && !page->budget_control.ending)
		signals_await_child(POLL_NS);
	if (page->budget_control.ending)
		return NULL;
	TRY(child_init(&child, &supervised->child));
	TRY(ptrace_throttle_init(&throttle, child.spawn.pid, TRACEE_OWNED, NULL));
	throttle.without_timers = true;
	spawn_release(&child.spawn);
	while (throttle.tracee.tasks.count && !page->budget_control.ending) {
		bool is_busy = ptrace_throttle_serve(&throttle);
		uint64_t sleep_ns = follow_pause(page, &throttle);

		if (!is_busy && throttle.tracee.tasks.count)
			signals_await_child(sleep_ns);
	}
	if (supervised->is_pausable)
		end_gently(supervised, &throttle);
	ptrace_throttle_kill(&throttle);
	page->exit_status = throttle.exit_status;
	return spawn_check(&child.spawn);
}

static struct error *run_regulated(const struct supervised_command *supervised,
				   const struct regulation_plan *plan)
{
	CLEANUP(regulate_run_deinit) struct regulate_run run = { 0 };

	TRY(regulate_run_init(&run, plan,
			      &(struct regulate_run_spec){
				      &(double){ INFINITY }, .period_ns = plan->period_ns,
				      .duration_ns = REGULATE_RUN_NO_END,
				      .budget_control = &supervised->page->budget_control }));
	TRY(regulate_run(&run));
	supervised->page->exit_status = run.ptrace_throttle.exit_status;
	return NULL;
}

/*
 * Runs the command, in the supervisor process. A new session keeps Ctrl-C from reaching the
 * command, whose death would look like a failure.
 */
static struct error *supervise(const struct supervised_command *supervised,
			       const struct regulation_plan *plan, pid_t parent)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) || getppid() != parent || setsid() < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) || dup2(null, STDIN_FILENO) < 0)
		return error_system("cannot start the command of --%s", supervised->option);
	return plan ? run_regulated(supervised, plan) : run_unregulated(supervised);
}

struct error *supervised_command_start(struct supervised_command *supervised,
				       const struct regulation_plan *plan)
{
	struct supervised_command_page *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
						    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();

	if (page == MAP_FAILED)
		return error_system("cannot start the command of --%s", supervised->option);
	supervised->page = page;
	page->budget_control.per_s = INFINITY;
	page->wants_pause = page->is_paused = supervised->is_pausable;
	supervised->pid = fork();
	if (supervised->pid < 0)
		return error_system("cannot start the command of --%s", supervised->option);
	if (supervised->pid)
		return NULL;

	struct error *error = supervise(supervised, plan, parent);

	if (error) {
		page->status = error->status;
		snprintf(page->message, sizeof(page->message), "%s", error->message);
		snprintf(page->hint, sizeof(page->hint), "%s", error->hint ?: "");
	}
	page->ended = true;
	while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
		;
	_exit(0);
}

static bool supervised_command_has_ended(const struct supervised_command *supervised)
{
	siginfo_t info = { 0 };

	return supervised->pid > 0 &&
	       (supervised->page->ended ||
		(!waitid(P_PID, (id_t)supervised->pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
		 info.si_pid));
}

void supervised_command_pause(const struct supervised_command *supervised, bool paused)
{
	supervised->page->wants_pause = paused;
	kill(supervised->pid, SIGCHLD);
	while (supervised->page->is_paused != paused && !supervised_command_has_ended(supervised) &&
	       !signals_interrupted())
		clock_sleep_until(clock_now_ns() + PAUSE_POLL_NS);
}

struct error *supervised_command_check(const struct supervised_command *supervised)
{
	const struct supervised_command_page *page = supervised->page;

	if (!supervised_command_has_ended(supervised))
		return NULL;
	TRY(signals_check());
	if (page->status)
		return error_new(page->status, page->hint, "%s", page->message);
	if (!page->ended)
		return error_new(STATUS_FAILED, "check whether the machine is out of memory",
				 "the process that supervises the command of --%s was killed",
				 supervised->option);
	if (page->exit_status)
		return error_new(STATUS_FAILED, "--show-output shows what it prints",
				 "the command of --%s failed with status %d", supervised->option,
				 page->exit_status);
	return error_because(
		CAUSE_EXITED,
		error_new(STATUS_FAILED,
			  "let it run until it is killed, as in \"while COMMAND; do :; done\"",
			  "the command of --%s ended before the experiment did",
			  supervised->option));
}

void supervised_command_deinit(struct supervised_command *supervised)
{
	if (supervised->pid > 0) {
		supervised->page->budget_control.ending = true;
		kill(supervised->pid, SIGCHLD);
		do
			supervised->page->is_interrupted = signals_interrupted();
		while (waitpid(supervised->pid, NULL, 0) < 0 && errno == EINTR);
	}
	if (supervised->page)
		munmap(supervised->page, sizeof(*supervised->page));
	*supervised = (struct supervised_command){ 0 };
}
