/*
 * Implements the restart method "live": each trial is a real call of the program's one run. Taking
 * the cache away does not change what the program computes, so nothing is forked or repeated.
 */
#include <math.h>

#include "memmap/loaded_objects.h"
#include "trial/session.h"
#include "util/proc.h"
#include "util/text.h"

/* A trial that leaves out more than this share of a call's pages gets a warning. */
#define MAX_UNMEASURED_SHARE 0.1

static struct error *attach_to_process(struct session *session)
{
	struct target *target = &session->target;
	struct run *run = &session->original;
	struct live *live = &session->live_trials.live;
	CLEANUP(loaded_objects_deinit) struct loaded_objects loaded = { 0 };

	TRY(live_open_process(run, target));
	TRY(start_find_entries(run, target->spec.function, &target->location, &loaded,
			       &run->entries));
	if (target->location.match.indirect)
		return error_new(
			STATUS_USAGE,
			"name the implementation that it uses, which \"bbprof functions -p\" lists",
			"\"%s\" stands for one of several implementations (IFUNC)",
			target->spec.function);
	/* This reads every library's symbols, which is best done before anything is traced. */
	TRY(live_read_layout(run, 0));
	return live_attach(live, run);
}

static struct error *launch_program(struct session *session)
{
	CLEANUP(maps_deinit) struct maps maps = { 0 };
	struct run *run = &session->original;

	/* The allocations are tracked again, since this run may lay them out differently. */
	session->reached_call = false;
	alloc_tracker_reset(&session->tracker);
	run_deinit(run);
	scheduling_make_passthrough(&session->target.scheduling, session->target.spec.cpu);
	session->has_run = true;
	TRY(original_start_to_call(session, run, RUN_REAL, &maps));
	live_adopt(&session->live_trials.live, run);
	return NULL;
}

static struct error *live_start(struct session *session)
{
	struct live_trials *trials = &session->live_trials;

	trials->pacer = (struct live_pacer){ &trials->live, .deadline_ns = session->deadline_ns };
	return session->target.spec.pid ? attach_to_process(session) : launch_program(session);
}

static struct error *live_discover(struct session *session)
{
	struct error *error = live_trials_find_footprint(session);

	session->threaded = session->original.tracee.threaded;
	if (error && error->cause == CAUSE_EXITED && !session->target.spec.pid)
		return error_hint(error, "live trials need hundreds of calls; make the program run "
					 "longer, or leave --restart out");
	return error;
}

struct live_request {
	struct live_trials *trials;
	const struct footprint *footprint;
	const uint8_t *actions; /* an enum page_action for each page */
	struct cold_job *job;
	struct live_timing timing;
};

/* Lists the pages to read, with the most used ones last so that they stay cached, and then to
 * flush. */
static void fill_job(struct live_request *request)
{
	const struct live_trials *trials = request->trials;
	struct cold_job *job = request->job;

	job->count = 0;
	for (size_t i = trials->by_use.count; i--;) {
		uint32_t index = trials->by_use.at[i];

		if (trials->addresses[index] && request->actions[index] != PAGE_LEAVE)
			job->pages[job->count++] = trials->addresses[index] | COLD_READ;
	}
	for (size_t index = 0; index < request->footprint->pages.count; index++) {
		if (trials->addresses[index] && request->actions[index] == PAGE_FLUSH)
			job->pages[job->count++] =
				trials->addresses[index] |
				(request->footprint->pages.at[index].executable ? COLD_CODE : 0);
	}
}

/* Forgets the page at which the payload has faulted, and all others that can no longer be read. */
static void forget_unmapped(struct live_trials *trials, size_t count)
{
	const struct live *live = &trials->live;

	for (size_t i = 0; i < count; i++) {
		remote_addr address = trials->addresses[i];

		if (!address || (address != live->code.fault_address &&
				 proc_read_memory(live->run->tracee.pid, address, &(char){ 0 }, 1)))
			continue;
		trials->addresses[i] = 0;
		trials->unmapped_pages++;
	}
}

static struct error *time_next_call(void *context)
{
	struct live_request *request = context;
	struct live_trials *trials = request->trials;
	size_t count = request->footprint->pages.count;

	if (trials->live.code.fault_address)
		forget_unmapped(trials, count);
	fill_job(request);
	return live_time_call(&trials->live, request->job, 2 * count,
			      live_pacer_limits(&trials->pacer), &request->timing);
}

static struct error *live_time_trial(struct session *session, const struct trial_policy *policy,
				     struct timing *timing)
{
	struct live_trials *trials = &session->live_trials;
	size_t count = session->footprint.pages.count;
	struct flush_method flush = arch_flush_method();
	AUTO_FREE uint8_t *actions = xcalloc(count, sizeof(*actions));
	AUTO_FREE struct cold_job *job = xcalloc(1, cold_job_bytes(2 * count));
	struct live_request request = { trials, &session->footprint, actions, .job = job };

	*job = (struct cold_job){ page_bytes(), flush.line_bytes, flush.variant, 0 };
	policy->choose_actions(policy->context, actions, count);

	struct error *error = live_pacer_sample(&trials->pacer, time_next_call, &request);

	if (error && error->cause == CAUSE_EXITED && session->trials) {
		trials->calls_ran_out = true;
		return error_because(CAUSE_TIME_LIMIT, error);
	}
	TRY(error);
	session->trials++;
	live_pacer_count(&trials->pacer, request.timing.elapsed_ns, trials->live.call_pauses_ns);
	*timing = (struct timing){ fmax(request.timing.elapsed_ns, 1),
				   .overhead_ns = request.timing.overhead_ns };
	return NULL;
}

static void live_warn(const struct session *session, warning_list *warnings)
{
	const struct live_trials *trials = &session->live_trials;

	if (trials->calls_ran_out) {
		warning_remove(warnings, "time_limit");
		warning_add(warnings, "calls_ran_out", "let the program make more calls",
			    "the program %s after %s, before the measurement was complete",
			    session->original.replaced ? "replaced itself with another" : "ended",
			    text_count(session->trials, "trial").text);
	}
	if ((double)trials->unmapped_pages >
	    MAX_UNMEASURED_SHARE * (double)session->footprint.pages.count)
		warning_add(warnings, "unmeasured_pages",
			    "a profile of a snapshot follows memory that moves",
			    "%zu of the %zu pages were unmapped during the trials, and show too "
			    "little cost",
			    trials->unmapped_pages, session->footprint.pages.count);
	if (trials->measured_share >= 1 - MAX_UNMEASURED_SHARE)
		return;

	AUTO_FREE char *hint =
		isnan(trials->wanted_pause_ns) ?
			xstrdup("they are too many to flush in a live process; a profile of a "
				"snapshot has them") :
			xasprintf(
				"--max-pause %.0fms covers them, if the process can wait that long",
				ceil(1.2 * trials->wanted_pause_ns / NS_PER_MS));

	warning_add(warnings, "unmeasured_pages", hint,
		    "about %.0f%% of the pages that a call touches were left as they were",
		    100 * (1 - trials->measured_share));
}

static struct error *live_recover(UNUSED struct session *session, struct error *error)
{
	return error;
}

static void live_stop(struct session *session)
{
	struct live_trials *trials = &session->live_trials;

	live_deinit(&trials->live);
	free(trials->addresses);
	trials->addresses = NULL;
	vec_free(&trials->by_use);
}

const struct restart_ops restart_live_ops = {
	.name = "live",
	.start = live_start,
	.discover = live_discover,
	.time_trial = live_time_trial,
	.warn = live_warn,
	.recover = live_recover,
	.stop = live_stop,
	.uses_real_calls = true,
};
