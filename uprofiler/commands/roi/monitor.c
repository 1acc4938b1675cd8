#include "commands/roi/monitor.h"

#include <math.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "commands/roi/collect.h"
#include "commands/roi/estimate.h"
#include "commands/roi/region_events.h"
#include "commands/roi/warnings.h"
#include "util/clock.h"

/* The default time between the samples of the timeline. */
#define DEFAULT_STEP_NS (10 * NS_PER_MS)

static struct error *launch(struct monitor *monitor)
{
	const struct monitor_spec *spec = &monitor->spec;
	AUTO_FREE char *variable = segment_variable(&monitor->segment);

	TRY(child_init(&monitor->child,
		       &(struct child_spec){ spec->program, spec->args, spec->startup, variable,
					     .output = spec->output }));
	monitor->start_ns = monitor->now_ns = clock_now_ns();
	spawn_release(&monitor->child.spawn);

	struct error *error = spawn_check(&monitor->child.spawn);

	if (error)
		waitpid(monitor->child.spawn.pid, NULL, 0);
	return error;
}

struct error *monitor_start(struct monitor *monitor, const struct monitor_spec *spec)
{
	monitor->spec = *spec;
	monitor->timeline.step_ns = spec->interval_ns ?: DEFAULT_STEP_NS;
	TRY(segment_init(&monitor->segment));
	TRY(region_events_configure(spec->events, monitor->segment.shared, &monitor->events));
	vec_push(&monitor->events, NULL);
	monitor->segment.shared->period = spec->period ?: 1;
	monitor->segment.shared->seed = spec->seed;
	monitor->segment.shared->monitored = spec->live;
	monitor->instruction_ns = estimate_instruction_ns();
	TRY(signals_check());
	return launch(monitor);
}

void monitor_wait(struct monitor *monitor, uint64_t until_ns)
{
	while (!monitor->ended && monitor->now_ns - monitor->start_ns < until_ns) {
		uint64_t due_ns = timeline_next_ns(&monitor->timeline);
		uint64_t wake_ns = monitor->start_ns + MIN(due_ns, until_ns);

		child_pass_signal(&monitor->child);
		signals_await_child(wake_ns - MIN(wake_ns, clock_now_ns()));
		monitor->ended = waitpid(monitor->child.spawn.pid, &monitor->wait_status,
					 WNOHANG) == monitor->child.spawn.pid;
		monitor->now_ns = clock_now_ns();
		segment_poll(&monitor->segment, monitor->now_ns);
		if (monitor->ended || monitor->now_ns - monitor->start_ns >= due_ns)
			timeline_add(&monitor->timeline, &monitor->segment,
				     monitor->now_ns - monitor->start_ns);
	}
}

static void collect(const struct monitor *monitor, bool by_code, struct traffic_result *traffic)
{
	traffic_collect(&monitor->segment,
			&(struct collect_spec){ monitor->now_ns, monitor->child.spawn.pid,
						monitor->instruction_ns,
						(const char *const *)monitor->events.at, by_code },
			traffic);
	traffic->period = (int64_t)monitor->spec.period ?: 1;
	traffic->seed = (int64_t)monitor->spec.seed;
	traffic->runtime_ns = (double)(monitor->now_ns - monitor->start_ns);
	traffic->memory_bytes_per_s = NAN;
}

void monitor_snapshot(const struct monitor *monitor, struct traffic_result *traffic)
{
	collect(monitor, false, traffic);
}

struct error *monitor_finish(const struct monitor *monitor, struct traffic_result *result)
{
	int status = monitor->wait_status;
	bool counted = monitor->segment.processes.count || monitor->segment.damaged;

	if (!counted && WIFSIGNALED(status))
		return error_new(
			(enum status)(128 + WTERMSIG(status)),
			"check that it runs on its own, and that \"bbprof cc\" has built it",
			"%s was ended by a signal (%s) before it counted anything",
			monitor->spec.program, strsignal(WTERMSIG(status)));
	if (!counted)
		return error_new(STATUS_USAGE,
				 "compile and link it with \"bbprof cc\" or \"bbprof c++\"; "
				 "\"bbprof profile\" takes any program",
				 "%s ran no instrumented code", monitor->spec.program);
	result->head.complete = !WIFSIGNALED(status);
	result->head.target.program = text_utf8(monitor->spec.program);
	string_list_add(&result->head.target.args, monitor->spec.args);
	machine_record_init_monotonic(&result->head.machine);
	result_warn_of_quota(&result->head.warnings);

	collect(monitor, true, result);
	result->exit_status = child_exit_status(status);
	timeline_list(&monitor->timeline, &monitor->segment, result);
	traffic_add_warnings(&monitor->segment, status, result);
	return NULL;
}

void monitor_deinit(struct monitor *monitor)
{
	child_deinit(&monitor->child);
	segment_deinit(&monitor->segment);
	timeline_deinit(&monitor->timeline);
	string_list_deinit(&monitor->events);
}
