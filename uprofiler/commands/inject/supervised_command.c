#include "commands/inject/supervised_command.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define POLL_NS (10 * NS_PER_MS)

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

static struct error *run_unregulated(const struct supervised_command *supervised)
{
	CLEANUP(child_deinit) struct child child = { 0 };
	CLEANUP(ptrace_throttle_deinit) struct ptrace_throttle ptrace_throttle = { 0 };

	sched_setaffinity(0, sizeof(cpu_set_t), supervised->child.cpus);
	TRY(child_init(&child, &supervised->child));
	TRY(ptrace_throttle_init(&ptrace_throttle, child.spawn.pid, TRACEE_OWNED, NULL));
	spawn_release(&child.spawn);
	while (ptrace_throttle.tracee.tasks.count && !supervised->page->budget_control.ending) {
		if (!ptrace_throttle_serve(&ptrace_throttle))
			signals_await_child(POLL_NS);
	}
	ptrace_throttle_kill(&ptrace_throttle);
	supervised->page->exit_status = ptrace_throttle.exit_status;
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
		TEMP_FAILURE_RETRY(waitpid(supervised->pid, NULL, 0));
	}
	if (supervised->page)
		munmap(supervised->page, sizeof(*supervised->page));
	*supervised = (struct supervised_command){ 0 };
}
