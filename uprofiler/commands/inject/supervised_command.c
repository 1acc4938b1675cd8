#include "commands/inject/supervised_command.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define LOOK_NS (10 * NS_PER_MS)

void escort_init(struct escort *escort, const char *option, const char *command,
		 const struct inheritance *inheritance, bool show_output)
{
	*escort = (struct escort){
		option,
		{ "-c", (char *)command },
		.child = { "/bin/sh", escort->args, inheritance,
			   .output = show_output ? CHILD_OUTPUT_TO_ERRORS : CHILD_OUTPUT_DROPPED },
	};
}

static struct error *run_free(const struct escort *escort)
{
	CLEANUP(child_deinit) struct child child = { 0 };
	CLEANUP(leash_deinit) struct leash leash = { 0 };

	sched_setaffinity(0, sizeof(cpu_set_t), escort->child.cpus);
	TRY(child_init(&child, &escort->child));
	TRY(leash_init(&leash, child.spawn.pid, TRACEE_OWNED, NULL));
	spawn_release(&child.spawn);
	while (leash.tracee.tasks.count && !escort->page->lever.ending) {
		if (!leash_serve(&leash))
			signals_await_child(LOOK_NS);
	}
	leash_kill(&leash);
	escort->page->exit_status = leash.exit_status;
	return spawn_check(&child.spawn);
}

static struct error *run_regulated(const struct escort *escort, const struct setup *setup)
{
	CLEANUP(round_deinit) struct round round = { 0 };

	TRY(round_init(&round, setup,
		       &(struct round_spec){ &(double){ INFINITY }, .period_ns = setup->period_ns,
					     .duration_ns = ROUND_NO_END,
					     .lever = &escort->page->lever }));
	TRY(round_run(&round));
	escort->page->exit_status = round.leash.exit_status;
	return NULL;
}

/* A session of its own keeps Ctrl-C from the command, whose end would look like a failure. */
static struct error *run(const struct escort *escort, const struct setup *setup, pid_t parent)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) || getppid() != parent || setsid() < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) || dup2(null, STDIN_FILENO) < 0)
		return error_system("cannot start the command of --%s", escort->option);
	return setup ? run_regulated(escort, setup) : run_free(escort);
}

struct error *escort_start(struct escort *escort, const struct setup *setup)
{
	struct escort_page *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();

	if (page == MAP_FAILED)
		return error_system("cannot start the command of --%s", escort->option);
	escort->page = page;
	page->lever.per_s = INFINITY;
	escort->pid = fork();
	if (escort->pid < 0)
		return error_system("cannot start the command of --%s", escort->option);
	if (escort->pid)
		return NULL;

	struct error *error = run(escort, setup, parent);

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

static bool escort_has_ended(const struct escort *escort)
{
	siginfo_t info = { 0 };

	return escort->pid > 0 && (escort->page->ended || (!waitid(P_PID, (id_t)escort->pid, &info,
								   WEXITED | WNOHANG | WNOWAIT) &&
							   info.si_pid));
}

struct error *escort_check(const struct escort *escort)
{
	const struct escort_page *page = escort->page;

	if (!escort_has_ended(escort))
		return NULL;
	TRY(signals_check());
	if (page->status)
		return error_new(page->status, page->hint, "%s", page->message);
	if (!page->ended)
		return error_new(STATUS_FAILED, "check whether the machine is out of memory",
				 "the process that holds the command of --%s was killed",
				 escort->option);
	if (page->exit_status)
		return error_new(STATUS_FAILED, "--show-output shows what it prints",
				 "the command of --%s failed with status %d", escort->option,
				 page->exit_status);
	return error_because(
		CAUSE_EXITED,
		error_new(STATUS_FAILED,
			  "let it run until it is killed, as in \"while COMMAND; do :; done\"",
			  "the command of --%s ended before the experiment did", escort->option));
}

void escort_deinit(struct escort *escort)
{
	if (escort->pid > 0) {
		escort->page->lever.ending = true;
		TEMP_FAILURE_RETRY(waitpid(escort->pid, NULL, 0));
	}
	if (escort->page)
		munmap(escort->page, sizeof(*escort->page));
	*escort = (struct escort){ 0 };
}
