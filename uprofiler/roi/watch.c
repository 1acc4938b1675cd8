#include "roi/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "roi/doubts.h"
#include "roi/estimate.h"
#include "roi/harvest.h"
#include "tracee/events.h"
#include "util/clock.h"

#define STEP_NS (10 * NS_PER_MS)

static struct error *choose_events(struct watch *watch)
{
	CLEANUP(events_deinit) struct events events = { 0 };
	struct bbprof_segment *shared = watch->segment.shared;

	TRY(events_init(&events, watch->spec.events));
	if (events.list.count > BBPROF_MOST_EVENTS)
		return error_new(STATUS_USAGE, "count the others in another run",
				 "a run can count %d events", BBPROF_MOST_EVENTS);
	vec_each(event, &events.list) {
		struct perf_event_attr attributes = events_attributes(event);

		attributes.disabled = 0;
		attributes.exclude_kernel = 1;
		memcpy(shared->events[shared->event_count++], &attributes, sizeof(attributes));
		vec_push(&watch->events, xstrdup(event->name));
	}
	vec_push(&watch->events, NULL);
	return NULL;
}

/* Returns only on failure. */
static void become_program(const struct watch *watch, const struct launcher *launcher)
{
	/* With file capabilities, bbprof's own descriptors are closed to the program. */
	bool inherits = getauxval(AT_SECURE);
	char *path = inherits ? xasprintf("%s=/proc/self/fd/%d", BBPROF_SEGMENT_VARIABLE,
					  dup(watch->segment.fd)) :
				xasprintf("%s=/proc/%d/fd/%d", BBPROF_SEGMENT_VARIABLE, getppid(),
					  watch->segment.fd);
	VEC(char *) environment = { 0 };

	for (char **variable = watch->spec.inheritance->environment; *variable; variable++) {
		if (!text_starts_with(*variable, BBPROF_SEGMENT_VARIABLE "="))
			vec_push(&environment, *variable);
	}
	vec_push(&environment, path);
	vec_push(&environment, NULL);
	if (watch->spec.output_to_errors)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	signals_restore(launcher->signals);
	execve(launcher->path, launcher->argv.at, environment.at);
	vec_free(&environment);
	free(path);
}

static struct error *launch(struct watch *watch, const struct launcher *launcher)
{
	int ends[2], number = 0;

	if (pipe2(ends, O_CLOEXEC))
		return error_system("cannot start %s", launcher->path);

	AUTO_CLOSE int reading = ends[0], writing = ends[1];

	watch->start_ns = watch->now_ns = segment_now_ns();
	watch->pid = fork();
	if (watch->pid < 0)
		return error_system("cannot start %s", launcher->path);
	if (!watch->pid) {
		become_program(watch, launcher);
		number = errno;
		_exit(write(writing, &number, sizeof(number)) < 0);
	}
	cleanup_close(&writing);
	if (TEMP_FAILURE_RETRY(read(reading, &number, sizeof(number))) <= 0)
		return NULL;
	waitpid(watch->pid, NULL, 0);
	errno = number;
	return error_errno(STATUS_USAGE,
			   number == ENOEXEC ?
				   "start a program of another architecture through its emulator" :
				   "check that it runs on its own",
			   "cannot run %s", launcher->path);
}

struct error *watch_start(struct watch *watch, const struct watch_spec *spec)
{
	CLEANUP(launcher_deinit) struct launcher launcher = { 0 };

	watch->spec = *spec;
	watch->timeline.step_ns = spec->interval_ns ?: STEP_NS;
	TRY(launcher_init(&launcher, spec->program, spec->args, spec->inheritance));
	TRY(segment_init(&watch->segment));
	TRY(choose_events(watch));
	watch->segment.shared->period = spec->period ?: 1;
	watch->segment.shared->seed = spec->seed;
	watch->segment.shared->monitored = spec->live;
	watch->instruction_ns = estimate_instruction_ns();
	TRY(signals_check());
	return launch(watch, &launcher);
}

static bool has_terminal(void)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);

	return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

/* The program decides when it ends. Ctrl-C has reached it already, and a second may mean more. */
static void pass_signal_on(struct watch *watch)
{
	int signal = signals_interrupted();

	if (!signal || watch->signalled)
		return;
	watch->signalled = true;
	if (signal != SIGINT || !has_terminal())
		kill(watch->pid, signal);
}

void watch_wait(struct watch *watch, uint64_t until_ns)
{
	while (!watch->ended && watch->now_ns - watch->start_ns < until_ns) {
		uint64_t due_ns = timeline_next_ns(&watch->timeline);
		uint64_t wake_ns = watch->start_ns + MIN(due_ns, until_ns);

		pass_signal_on(watch);
		signals_await_child(wake_ns - MIN(wake_ns, segment_now_ns()));
		watch->ended = waitpid(watch->pid, &watch->wait_status, WNOHANG) == watch->pid;
		watch->now_ns = segment_now_ns();
		segment_poll(&watch->segment, watch->now_ns);
		if (watch->ended || watch->now_ns - watch->start_ns >= due_ns)
			timeline_add(&watch->timeline, &watch->segment,
				     watch->now_ns - watch->start_ns);
	}
}

static void collect(const struct watch *watch, bool by_code, struct traffic_result *traffic)
{
	harvest(&watch->segment,
		&(struct harvest_spec){ watch->now_ns, watch->pid, watch->instruction_ns,
					(const char *const *)watch->events.at, by_code },
		traffic);
	traffic->period = (int64_t)watch->spec.period ?: 1;
	traffic->seed = (int64_t)watch->spec.seed;
	traffic->runtime_ns = (double)(watch->now_ns - watch->start_ns);
	traffic->memory_bytes_per_s = NAN;
}

void watch_peek(const struct watch *watch, struct traffic_result *traffic)
{
	collect(watch, false, traffic);
}

struct error *watch_conclude(const struct watch *watch, struct result *result)
{
	int status = watch->wait_status;
	struct timespec resolution = { 0 };
	bool counted = watch->segment.processes.count || watch->segment.damaged;

	if (!counted && WIFSIGNALED(status))
		return error_new(
			(enum status)(128 + WTERMSIG(status)),
			"check that it runs on its own, and that \"bbprof cc\" has built it",
			"%s was ended by a signal (%s) before it counted anything",
			watch->spec.program, strsignal(WTERMSIG(status)));
	if (!counted)
		return error_new(STATUS_USAGE,
				 "compile and link it with \"bbprof cc\" or \"bbprof c++\"; "
				 "\"bbprof profile\" takes any program",
				 "%s ran no code that has been through the pass",
				 watch->spec.program);
	result->kind = RESULT_ROI;
	result->complete = !WIFSIGNALED(status);
	result->target.program = text_utf8(watch->spec.program);
	for (char *const *arg = watch->spec.args; *arg; arg++)
		vec_push(&result->target.args, text_utf8(*arg));
	clock_getres(CLOCK_MONOTONIC, &resolution);
	machine_record_init(&result->machine, (double)resolution.tv_nsec);
	free(result->machine.clock);
	result->machine.clock = xstrdup("CLOCK_MONOTONIC");

	collect(watch, true, &result->traffic);
	result->traffic.exit_status =
		WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	timeline_list(&watch->timeline, &watch->segment, &result->traffic);
	doubts_of_traffic(&watch->segment, status, result);
	return NULL;
}

void watch_deinit(struct watch *watch)
{
	segment_deinit(&watch->segment);
	timeline_deinit(&watch->timeline);
	vec_each(name, &watch->events)
		free(*name);
	vec_free(&watch->events);
}
