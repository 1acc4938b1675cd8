#include "commands/roi/monitor.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "commands/roi/collect.h"
#include "commands/roi/estimate.h"
#include "commands/roi/warnings.h"
#include "trial/perf_counters.h"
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
		memcpy(shared->events[shared->event_count++], &attributes, sizeof(attributes));
		vec_push(&watch->events, xstrdup(event->name));
	}
	vec_push(&watch->events, NULL);
	return NULL;
}

static struct error *launch(struct watch *watch)
{
	const struct watch_spec *spec = &watch->spec;
	AUTO_FREE char *variable = segment_variable(&watch->segment);

	TRY(child_init(&watch->child,
		       &(struct child_spec){ spec->program, spec->args, spec->inheritance, variable,
					     .output = spec->output }));
	watch->start_ns = watch->now_ns = clock_now_ns();
	spawn_release(&watch->child.spawn);

	struct error *error = spawn_check(&watch->child.spawn);

	if (error)
		waitpid(watch->child.spawn.pid, NULL, 0);
	return error;
}

struct error *watch_start(struct watch *watch, const struct watch_spec *spec)
{
	watch->spec = *spec;
	watch->timeline.step_ns = spec->interval_ns ?: STEP_NS;
	TRY(segment_init(&watch->segment));
	TRY(choose_events(watch));
	watch->segment.shared->period = spec->period ?: 1;
	watch->segment.shared->seed = spec->seed;
	watch->segment.shared->monitored = spec->live;
	watch->instruction_ns = estimate_instruction_ns();
	TRY(signals_check());
	return launch(watch);
}

void watch_wait(struct watch *watch, uint64_t until_ns)
{
	while (!watch->ended && watch->now_ns - watch->start_ns < until_ns) {
		uint64_t due_ns = timeline_next_ns(&watch->timeline);
		uint64_t wake_ns = watch->start_ns + MIN(due_ns, until_ns);

		child_pass_signal(&watch->child);
		signals_await_child(wake_ns - MIN(wake_ns, clock_now_ns()));
		watch->ended = waitpid(watch->child.spawn.pid, &watch->wait_status, WNOHANG) ==
			       watch->child.spawn.pid;
		watch->now_ns = clock_now_ns();
		segment_poll(&watch->segment, watch->now_ns);
		if (watch->ended || watch->now_ns - watch->start_ns >= due_ns)
			timeline_add(&watch->timeline, &watch->segment,
				     watch->now_ns - watch->start_ns);
	}
}

static void collect(const struct watch *watch, bool by_code, struct traffic_result *traffic)
{
	harvest(&watch->segment,
		&(struct harvest_spec){ watch->now_ns, watch->child.spawn.pid,
					watch->instruction_ns,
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

struct error *watch_conclude(const struct watch *watch, struct traffic_result *result)
{
	int status = watch->wait_status;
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
	result->head.complete = !WIFSIGNALED(status);
	result->head.target.program = text_utf8(watch->spec.program);
	word_list_add(&result->head.target.args, watch->spec.args);
	machine_record_init_monotonic(&result->head.machine);

	collect(watch, true, result);
	result->exit_status = child_exit_status(status);
	timeline_list(&watch->timeline, &watch->segment, result);
	doubts_of_traffic(&watch->segment, status, result);
	return NULL;
}

void watch_deinit(struct watch *watch)
{
	child_deinit(&watch->child);
	segment_deinit(&watch->segment);
	timeline_deinit(&watch->timeline);
	vec_each(name, &watch->events)
		free(*name);
	vec_free(&watch->events);
}
